// One run of a program, at one set of sizes. It does each thing to the model and to weft, and compares what reads give.
import { jit } from "@weft/tensor";
import { Model } from "./model.ts";
import { DEVICES, print, run, show, Variable } from "./statements.ts";
import { Writer } from "./writer.ts";

const isSame = (a, b) => a.length === b.length && a.every((each, i) => each === b[i]);

export class Round {
  model = new Model();
  /** The variables that commands may use, oldest first. */
  pool = [];
  /** The jitted functions so far. */
  functions = [];
  /** The reads and the tasks that may still be running. None rejects. */
  unfinished = [];
  /** Weft's tensor or device for each variable. */
  #scope;
  #names = 0;

  /** `history` is what all rounds share: the devices, the transcript, and whether to dispose of temporaries at once. */
  constructor(history, { sizes, constant }) {
    Object.assign(this, { history, sizes, constant });
    this.#scope = new Map(DEVICES.map((variable, i) => [variable, history.devices[i]]));
  }

  /** A writer that picks from the pool. */
  writer(options?) {
    const { model, pool, sizes, constant } = this;
    return new Writer({ model, pool, sizes, constant, newName: () => `t${this.#names++}`, ...options });
  }

  /** Does an action outside `jit`, unless it is unsuitable. */
  perform(drawn) {
    const writer = this.writer();
    const pool = this.model.attempt(() => {
      writer.perform(drawn);
      return writer.pool;
    });
    if (!pool) return;
    this.pool = pool;
    for (const statement of writer.statements) this.#run(statement);
    if (!this.history.disposesTemporaries) return;
    const made = writer.statements.filter(({ op, result }) => result && op !== "grad").map(({ result }) => result);
    this.dispose(made.filter((variable) => !pool.includes(variable)));
  }

  /** Does an action, and reads its result at once without keeping it, as in `await x.add(1).data()`. */
  async peek(drawn) {
    const earlier = this.pool;
    this.perform(drawn);
    const result = this.pool.at(-1);
    if (earlier.includes(result) || !result) return;
    this.pool = this.pool.slice(0, -1);
    await this.read(result, "data", "awaited");
  }

  dispose(variables) {
    if (variables.length === 0) return;
    this.history.log(`for (const t of ${show(variables)}) t.dispose();`);
    for (const variable of variables) {
      this.model.apply({ op: "dispose", args: [variable] });
      run({ op: "dispose", args: [variable] }, this.#scope);
      this.#scope.delete(variable);
    }
    this.pool = this.pool.filter((variable) => !variables.includes(variable));
  }

  /** Starts `data` or `realize` on a variable. Unless nobody is to look, it gives a promise that the result is checked. */
  read(variable, method, manner) {
    const expected = this.model.read(variable);
    if (!expected) return undefined;
    const line = this.history.log(`${manner === "awaited" ? "await " : ""}${variable}.${method}();`);
    const promise = this.#scope.get(variable)[method]();
    if (manner === "forgotten") return undefined;
    const checked = promise
      .then(
        (result) => this.#resolved(line, expected, method === "data" ? [...result] : undefined),
        (error) => this.#rejected(line, expected, error),
      )
      .then(expected.settle);
    this.unfinished.push(checked);
    return checked;
  }

  /** Makes a jitted function that does the actions, on its arguments and on the tensors that it closes over. */
  define(actions, captured) {
    const fn = { name: `f${this.functions.length}`, actions, captured };
    fn.jitted = jit((...args) => fn.body(...args));
    this.history.log(`let ${fn.name}Body;`);
    this.history.log(`const ${fn.name} = jit((...args) => ${fn.name}Body(...args));`);
    this.functions.push(fn);
    return fn;
  }

  /** Calls a jitted function with some variables and a number, unless that is unsuitable. */
  call(fn, args, constant) {
    if (!fn.captured.every((variable) => this.pool.includes(variable))) return;
    const parameters = args.map(({ cell }, i) => new Variable(`a${i}`, cell));
    const given = [...fn.captured, ...parameters];
    let locals = 0;
    const writer = this.writer({ pool: given, constant, isJitted: true, newName: () => `u${locals++}` });
    const returned = () => writer.pool.slice(given.length).slice(-2);
    const body = () => {
      for (const drawn of fn.actions) writer.perform(drawn);
      return returned();
    };
    const cells = this.model.attempt(() => this.model.jit(body));
    if (!cells) return;

    this.#setBody(fn, parameters, writer.statements, returned());
    const results = cells.map((cell) => new Variable(`t${this.#names++}`, cell));
    this.history.log(`const ${show(results)} = ${fn.name}(${[...args, constant].join(", ")});`);
    // With no `this`, whose fields `jit` would watch.
    const { jitted } = fn;
    const tensors = jitted(...args.map((variable) => this.#scope.get(variable)), constant);
    for (const [i, variable] of results.entries()) this.#scope.set(variable, tensors[i]);
    this.pool = [...this.pool, ...results.filter(({ cell }) => !cell.isUnspecified)];
  }

  /** Waits for all that is running, reads every tensor and gradient that is left, and disposes of them. */
  async finish() {
    while (this.unfinished.length > 0) await this.unfinished.shift();
    for (const leaf of this.pool.filter(({ cell }) => cell.grad)) {
      this.perform({ action: (w) => w.call("grad", leaf), numbers: [] });
    }
    for (const variable of this.history.readsNewestFirst ? this.pool.toReversed() : this.pool) {
      // A tensor that a failed step would have updated rejects first, and shows its value only then.
      const mayReject = variable.cell.value.failures.size + variable.cell.value.notices.size > 0;
      await this.read(variable, "data", "awaited");
      if (mayReject) await this.read(variable, "data", "awaited");
    }
    // The loss of a backward pass is pending until the next read, even if nothing else is left to read.
    for (const device of DEVICES.filter((each) => this.pool.every(({ device }) => device !== each))) {
      this.#run({ op: "runPending", args: [device] });
    }
    this.dispose([...this.#scope.keys()].filter(({ cell }) => cell));
  }

  #run(statement) {
    this.history.log(print(statement));
    run(statement, this.#scope);
  }

  // The statements have the sizes of one call, so each call sets those that it would run if it were traced.
  #setBody(fn, parameters, statements, returned) {
    const lines = [...statements.map(print), `return ${show(returned)};`].map((line) => `  ${line}`);
    const source = [`${fn.name}Body = (${parameters.join(", ")}) => {`, ...lines, "};"].join("\n");
    if (source !== fn.source) this.history.log(source);
    fn.source = source;
    fn.body = (...tensors) => {
      const scope = new Map([...this.#scope, ...parameters.map((parameter, i) => [parameter, tensors[i]])]);
      for (const statement of statements) run(statement, scope);
      return returned.map((variable) => scope.get(variable));
    };
  }

  #resolved(line, { value, errors, mayResolve }, numbers) {
    const right = value.elements.map((each) => each.value);
    if (!mayResolve()) this.history.complain(`resolves, but should reject with ${errors.join(" or ")}`, line);
    else if (numbers && !isSame(numbers, right)) {
      this.history.complain(`gives ${show(numbers)}, but should give ${show(right)}`, line);
    }
  }

  #rejected(line, { errors, notices }, error) {
    this.history.remark(line, `rejects with ${error.name}`);
    if (!errors.includes(error.name)) this.history.complain(`should not reject so: ${error.stack}`, line);
    else if (notices.length > 0) {
      const notice = notices.find((each) => !each.wasSeen);
      if (notice) notice.wasSeen = true;
      else this.history.complain("reports a failed step that was reported before", line);
    }
  }
}
