// Turns a command's random numbers into statements, and applies each to the model as it is written.
import { countOf, upTo } from "./arrays.ts";
import { DEVICES, Variable } from "./statements.ts";

// Where in the pool an operand lies. Most are the newest, which makes chains, or the oldest, which many then share.
const PLACES = [-1, -1, -1, -1, -1, -2, -2, -3, 0, 0, 0, 1];

/**
 * Writes statements. The same numbers give the same ops in each round, whatever its sizes, and what it writes never
 * depends on a tensor's elements, so one jitted function always has one body for one signature.
 */
export class Writer {
  statements = [];
  #numbers = [];
  #used = 0;

  /** `pool` has the variables that operands are picked from, oldest first, and `newName` names each new one. */
  constructor({ model, pool, newName, sizes, constant, isJitted = false }) {
    Object.assign(this, { model, pool, newName, sizes, constant, isJitted });
  }

  /** Makes its choices by these numbers from now on. */
  choosingBy(numbers) {
    this.#numbers = numbers;
    this.#used = 0;
    return this;
  }

  /** Runs an action, and adds the variables that it gives to the pool. */
  perform({ action, numbers }) {
    const made = action(this.choosingBy(numbers)) ?? [];
    this.pool = this.pool.concat(made);
  }

  /** A whole number below `count`, or 0 if there is none. */
  below(count) {
    const number = this.#numbers[this.#used % this.#numbers.length] + Math.floor(this.#used / this.#numbers.length);
    this.#used++;
    return number % Math.max(count, 1);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** Writes a call, and gives its result. */
  call(op, ...args) {
    return this.#write({ op, args });
  }

  /** Writes an update in place, inside `noGrad` where that is needed. */
  update(op, target, ...args) {
    this.#write({ op, args: [target, ...args], noGrad: target.cell.isLeaf });
  }

  #write(statement) {
    const cell = this.model.apply(statement);
    const result = cell && new Variable(this.newName(), cell);
    this.statements.push({ ...statement, result });
    return result;
  }

  /** One of the pool's tensors that fit, if any does. */
  existing(fits = () => true) {
    const fitting = this.pool.filter(fits);
    return fitting.at(this.pick(PLACES) % fitting.length);
  }

  /** One of the pool's tensors, or a new one if it is empty. */
  operand() {
    return this.existing() ?? this.data(this.shape(), DEVICES[0]);
  }

  /** A size: usually one that changes from round to round. */
  size() {
    return this.pick([...this.sizes, this.sizes[0], 2, 4]);
  }

  shape() {
    return upTo(this.pick([1, 1, 1, 2, 2, 3]), () => this.size());
  }

  /** A number: often one that changes from round to round. */
  number() {
    return this.pick([this.constant, this.constant, 1 - this.constant, 2, -1, 0]);
  }

  /** A tensor of numbers from the host, which differ from their neighbours and from round to round. */
  data(shape, device, options = {}) {
    const start = this.below(5) + Math.abs(this.constant);
    const numbers = upTo(countOf(shape), (i) => ((start + 3 * i) % 7) - 2);
    return this.call("tensor", numbers, { shape, device, ...options });
  }
}
