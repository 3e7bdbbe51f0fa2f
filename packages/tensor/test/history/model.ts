// What docs/semantics.md says that each tensor holds after each statement. It shares no code with weft.
//
// A value is an array that never changes, with its device and three sets:
// - `tape`: the leaves and the ops that a gradient from it would reach;
// - `failures`: the failures that it was computed from, so that every read of it rejects;
// - `notices`: those of the failed steps that it, or a source of it, was to be updated by.
// A cell is the state of one tensor: its `value`, its `grad`, and what it held `before` the updates that are pending.
import { areWithin, differentiable, nondifferentiable } from "./arrays.ts";
import { element, FAILED, isFailed, leafElement, slopesOf, Unsuitable } from "./elements.ts";
import { Failure, outcomesOfRead } from "./failures.ts";
import { DEVICES, mapVariables, Variable } from "./statements.ts";

const VIEWS = ["detach", "expand", "flip", "narrow", "reshape", "slice", "transpose"];
const INDEXED = ["gather", "indexSelect", "scatter", "scatterAdd", "indexCopy"];
const REFUSED = { outOfMemory: "DeviceError", uncompilable: "CompileError" };
// `mayHaveRun` is set when the manual leaves open whether the pending updates have run.
const NOTHING_PENDING = { before: undefined, mayHaveRun: false };

const union = (values, key) => new Set(values.flatMap((value) => [...value[key]]));

const valuesOf = (cells) => cells.map(({ value }) => value);

const withNotices = (value, notices) => ({ ...value, notices: new Set([...value.notices, ...notices]) });

const hasFailed = ({ failures }) => failures.size > 0;

/** The value of an array that was computed from `sources`, and perhaps from a new failure. */
function derived({ shape, elements }, device, sources, failure?) {
  const failures = union(sources, "failures");
  if (failure) failures.add(failure);
  // Weft may or may not compute what no element needs.
  if (failures.size > 0 && !elements.some(isFailed)) throw new Unsuitable("the failure might be optimised away");
  return { shape, elements, device, failures, notices: union(sources, "notices"), tape: new Set() };
}

const detached = (value) => ({ ...value, ...nondifferentiable.detach(value), tape: new Set() });

const asLeaf = (value, leaf) => ({
  ...value,
  elements: value.elements.map((each, position) => leafElement(each.value, leaf, position)),
  tape: new Set([leaf]),
});

function relaxNotices(values) {
  for (const notice of union(values, "notices")) notice.relax();
}

/** The value of an op that changes no tensor. */
function evaluate(op, args) {
  const variables = [];
  const actual = mapVariables(args, (variable) => {
    variables.push(variable);
    return variable.cell?.value;
  });
  let sources = variables.flatMap(({ cell }) => cell?.value ?? []);
  const device = variables.find((variable) => DEVICES.includes(variable)) ?? sources[0].device;
  if (op in REFUSED) return derived({ shape: [], elements: [FAILED] }, device, [], new Failure(REFUSED[op]));

  // The model has one type of number, so `to` only moves a value or ends its tape.
  const name = op === "to" ? (args[1] === "int32" ? "detach" : "clone") : op;
  const array = (differentiable[name] ?? nondifferentiable[name])(...(op === "to" ? sources : actual));
  const tape = name in differentiable ? union(sources, "tape") : new Set();
  if (tape.size > 0) tape.add({ op });

  // A notice might not pass from a source of which no element is used.
  relaxNotices(sources.filter(({ elements }) => elements.length === 0 || array.elements.length === 0));
  if (op === "copy") {
    relaxNotices(sources.slice(0, 1));
    sources = sources.with(0, { ...sources[0], failures: new Set() });
  }
  const isBadIndex = INDEXED.includes(op) && !hasFailed(actual[2]) && !areWithin(...actual);
  return { ...derived(array, device, sources, isBadIndex && new Failure("IndexError")), tape };
}

/** The tensors of one round of a program. */
export class Model {
  #cells = [];
  /** The ops that a backward pass has freed. */
  #spent = new Set();
  /** While a jitted function is being called, the ops on the tapes from before it. */
  #outside;

  /** Runs `change`, and gives its result. If it turns out unsuitable, everything is as it was. */
  attempt(change) {
    const saved = this.#save();
    const spent = new Set(this.#spent);
    try {
      return change();
    } catch (error) {
      if (!(error instanceof Unsuitable)) throw error;
      this.#cells = saved.map(([cell, state]) => Object.assign(cell, state));
      this.#spent = spent;
      this.#outside = undefined;
      return undefined;
    }
  }

  /** Does what a statement does, and gives the cell of its result if it has one. */
  apply({ op, args, noGrad }) {
    const cell = args[0]?.cell;
    if (op === "grad") return cell.grad;
    if (op === "clearGrad") cell.grad = null;
    else if (op === "dispose") cell.isDisposed = true;
    else if (op === "backward") this.#backward(cell.value, args[1]);
    else if (op.endsWith("_")) this.#update(cell, evaluate(op.slice(0, -1), args), noGrad);
    else
      return this.#newCell(evaluate(op, args), {
        isView: VIEWS.includes(op),
        isLeaf: op === "tensor" && args[1].requiresGrad,
      });
    return undefined;
  }

  /** Ends the step, as a read does, and gives the value as of the call and what the read may do. */
  read({ cell: { value } }) {
    this.endStep(value.device);
    this.#mayEndStep(DEVICES.find((device) => device !== value.device));
    return { value, ...outcomesOfRead(value) };
  }

  /** Whether an update that is pending on the device will fail. */
  isFailing(device) {
    return this.#pending(device).some(({ value }) => hasFailed(value));
  }

  /**
   * Does what a jitted call does. `body` applies its statements, and gives the variables that it returns. The outcome
   * has the `cells` of the results, the errors that the call `mayThrow`, and `didThrow` to call if it does.
   */
  jit(body) {
    for (const device of DEVICES) this.#mayEndStep(device);
    const saved = this.#save();
    this.#outside = union(valuesOf(this.#cells), "tape");
    const returned = body().map((variable) => evaluate("clone", [variable]));
    this.#outside = undefined;

    const written = saved.filter(([cell, { value, grad }]) => cell.value !== value || cell.grad !== grad);
    const updated = written.filter(([cell, { value }]) => cell.value !== value).map(([cell]) => cell);
    const newGrads = written.flatMap(([cell, { grad }]) => (cell.grad && cell.grad !== grad ? cell.grad : []));
    const outputs = [...returned, ...valuesOf([...updated, ...newGrads])];
    for (const cell of [...updated, ...this.#cells.slice(saved.length)]) Object.assign(cell, NOTHING_PENDING);

    const failures = [...union(outputs, "failures")];
    const notices = failures.map((failure) => failure.undoes());
    if (failures.length > 0) {
      if ([...union(outputs, "tape")].some(({ op }) => op)) throw new Unsuitable("it is open what becomes of the tape");
      for (const [cell, state] of written) Object.assign(cell, state);
      for (const cell of updated) cell.value = withNotices(cell.value, notices);
    }
    // The manual does not say what a failed call gives for a result that was not computed from the failure.
    const cells = returned.map((value) =>
      this.#newCell(value, { isUnspecified: failures.length > 0 && !hasFailed(value) }),
    );
    return {
      cells,
      mayThrow: failures.map(({ error }) => error).filter((error) => error !== "IndexError"),
      didThrow() {
        for (const notice of notices) notice.state = "given";
      },
    };
  }

  /** Runs the updates that are pending on a device. Those that fail leave their tensors as they were. */
  endStep(device) {
    const pending = this.#pending(device);
    const failures = [...union(valuesOf(pending), "failures")];
    const notices = failures.map((failure) => failure.undoes());
    for (const cell of pending) {
      const own = notices.filter((_, i) => cell.value.failures.has(failures[i]));
      if (own.length > 0) cell.value = withNotices(cell.before, own);
      Object.assign(cell, NOTHING_PENDING);
    }
  }

  /** Each cell with a copy of its state. */
  #save() {
    return this.#cells.map((cell) => [cell, { ...cell }]);
  }

  #newCell(value, traits?) {
    const cell = { value, grad: null, isDisposed: false, ...NOTHING_PENDING, ...traits };
    if (cell.isLeaf) cell.value = asLeaf(value, cell);
    this.#cells.push(cell);
    return cell;
  }

  #update(cell, value, noGrad) {
    if (cell.isView) throw new Unsuitable("weft does not write through a view");
    if (noGrad && !cell.isLeaf && cell.value.tape.size > 0) throw new Unsuitable("the tape would not fit the value");
    if (hasFailed(value) && cell.mayHaveRun && !this.#outside)
      throw new Unsuitable("it is open what the tensor held before this step");
    if (hasFailed(value) && !noGrad && value.tape.size > 0) throw new Unsuitable("it is open what becomes of the tape");
    cell.before ??= cell.value;
    cell.value = cell.isLeaf ? asLeaf(value, cell) : noGrad ? detached(value) : value;
  }

  #backward(root, { retainGraph }) {
    const ops = [...root.tape].filter(({ op }) => op);
    if (ops.some((op) => this.#spent.has(op))) throw new Unsuitable("an earlier pass freed the graph");
    if (ops.some((op) => this.#outside?.has(op))) throw new Unsuitable("a pass inside jit cannot leave it");
    if (!this.#outside) this.#mayEndStep(root.device);
    if (!retainGraph) for (const op of ops) this.#spent.add(op);

    // Which values a derivative uses is weft's choice.
    relaxNotices([root]);
    const slopes = [...slopesOf(root.elements[0])];
    for (const leaf of [...root.tape].filter(({ op, isDisposed }) => !op && !isDisposed)) {
      const numbers = leaf.value.elements.map(() => 0);
      for (const [source, slope] of slopes) if (source.leaf === leaf) numbers[source.position] += slope;
      const array = { shape: leaf.value.shape, elements: numbers.map((number) => element(number)) };
      const grad = this.#newCell(derived(array, leaf.value.device, [root]));
      if (!leaf.grad) leaf.grad = grad;
      else this.#update(leaf.grad, evaluate("add", [new Variable("", leaf.grad), new Variable("", grad)]));
    }
  }

  #pending(device) {
    return this.#cells.filter(({ before, value, isDisposed }) => before && !isDisposed && value.device === device);
  }

  /** For work that ends the device's step only if it needs something from there. */
  #mayEndStep(device) {
    if (this.isFailing(device)) throw new Unsuitable("it is open whether the failed step is over");
    for (const cell of this.#pending(device)) cell.mayHaveRun = true;
  }
}
