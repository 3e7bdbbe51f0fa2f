// What docs/semantics.md says that each tensor holds after each statement. It shares no code with weft.
//
// A cell is the state of one tensor:
// - `value` is what it holds, and `grad` the cell of its gradient;
// - `failing` are the failures of its updates that have not run, which whatever is computed from it shares;
// - `isUnclear` is set if the manual leaves open whether those have run;
// - `failedPass`, for a gradient, has the notice of a failed backward pass and the value to go back to.
import { differentiable } from "./arrays.ts";
import { element, slopesOf, Unsuitable } from "./elements.ts";
import { Notice, outcomesOfRead } from "./failures.ts";
import { DEVICES, mapVariables } from "./statements.ts";
import { asLeaf, detached, evaluate, hasFailed, opsOf, plain, spoiled, union, VIEWS, withNotices } from "./values.ts";

const NOTHING_FAILING = { failing: [], isUnclear: false };

/** A gradient gets its earlier value back once its failure has been reported. Gives whether its value is then known. */
function catchUp(cell) {
  const { notice, earlier } = cell.failedPass ?? {};
  if (notice?.state === "given" && earlier) Object.assign(cell, { value: earlier, failedPass: undefined });
  return !cell.failedPass || notice.state === "due";
}

/** What an op sees of a tensor. */
function operandOf(cell) {
  if (!catchUp(cell) || cell.isUnclear) throw new Unsuitable("it is open whether the tensor has failed");
  return cell.failing.length > 0 ? spoiled(cell.value, cell.failing) : cell.value;
}

/** The value of an op on variables. `see` gives a cell's. */
function evaluateCall(op, args, see = operandOf) {
  const sources = [];
  const devices = [];
  const actual = mapVariables(args, (variable) => {
    if (DEVICES.includes(variable)) return devices.push(variable);
    sources.push(see(variable.cell, sources.length));
    return sources.at(-1);
  });
  return evaluate(op, actual, sources, devices[0] ?? sources[0].device);
}

/** The gradient of a value of one element, for each leaf on its tape. */
function gradientsOf(root) {
  const slopes = [...slopesOf(root.elements[0])];
  const leaves = [...root.tape].filter(({ op, isDisposed }) => !op && !isDisposed);
  return leaves.map((leaf) => {
    const numbers = leaf.value.elements.map(() => 0);
    for (const [source, slope] of slopes) if (source.leaf === leaf) numbers[source.position] += slope;
    return [leaf, { shape: leaf.value.shape, elements: numbers.map((number) => element(number)) }];
  });
}

/** The tensors of one round of a program. */
export class Model {
  #cells = [];
  /** The ops that a backward pass has freed. */
  #spent = new Set();
  /** One for each step that has failed. */
  #notices = [];
  /** The backward passes that may not have run yet. */
  #pendingPasses = [];
  /** While a jitted function is being called, what is on the tapes from before it. */
  #outside;

  /** Runs `change`, and gives its result. If it turns out unsuitable, everything is as it was. */
  attempt(change) {
    const saved = this.#save();
    const spent = new Set(this.#spent);
    const notices = this.#notices.length;
    const pendingPasses = this.#pendingPasses;
    try {
      return change();
    } catch (error) {
      if (!(error instanceof Unsuitable)) throw error;
      this.#cells = saved.map(([cell, state]) => Object.assign(cell, state));
      this.#spent = spent;
      this.#outside = undefined;
      this.#notices.length = notices;
      this.#pendingPasses = pendingPasses;
      return undefined;
    }
  }

  /** Does what a statement does, and gives the cell of its result if it has one. */
  apply({ op, args, noGrad }) {
    const cell = args[0]?.cell;
    if (op === "grad") {
      operandOf(cell.grad);
      return cell.grad;
    }
    if (op === "clearGrad") cell.grad = null;
    else if (op === "dispose") cell.isDisposed = true;
    else if (op === "backward") this.#backward(cell, args[1]);
    else if (op.endsWith("_")) this.#update(op.slice(0, -1), args, noGrad);
    else {
      const traits = { isView: VIEWS.includes(op), isLeaf: op === "tensor" && args[1].requiresGrad };
      return this.#newCell(evaluateCall(op, args), traits);
    }
    return undefined;
  }

  /** Gives a tensor's value as of now, and what a read of it may do; or nothing, if the manual leaves that open. */
  read({ cell }) {
    if (!catchUp(cell)) return undefined;
    const { value } = cell;
    // A read runs the updates on its own device, and those on another if it needs something from there.
    this.#mayRun();
    for (const each of this.#cells) if (each.value.device === value.device) Object.assign(each, NOTHING_FAILING);
    this.#pendingPasses = this.#pendingPasses.filter(({ device }) => device !== value.device);
    return { value, ...outcomesOfRead(value, this.#notices) };
  }

  /** Does what a jitted call does, and gives its results' cells. `body` applies its statements and gives what it returns. */
  jit(body) {
    this.#mayRun();
    for (const cell of this.#cells) catchUp(cell);
    const saved = this.#save();
    const earlierNotices = this.#notices.length;
    this.#outside = union(
      saved.map(([{ value }]) => value),
      "tape",
    );
    const returned = body().map((variable) => evaluateCall("clone", [variable]));
    this.#outside = undefined;

    const written = saved.filter(([cell, { value, grad }]) => cell.value !== value || cell.grad !== grad);
    for (const [cell, { isUnclear }] of saved) if (!isUnclear) Object.assign(cell, NOTHING_FAILING);
    // Whether a result has the notices of a tensor that it copies is left open.
    for (const notice of union(returned, "notices")) notice.relax();

    const failures = union([...returned, ...this.#notices.slice(earlierNotices)], "failures");
    if (![...failures].some(({ isRefusal }) => isRefusal)) return returned.map((value) => this.#newCell(value));
    // A result that only passes on an earlier refusal may stay lazy, and then the call's own work is not refused.
    const earlier = union(
      saved.map(([, { value }]) => value),
      "failures",
    );
    const isOwn = (failure) => failure.isRefusal && !failure.notice && !earlier.has(failure);
    if (written.length > 0 && ![...failures].some(isOwn)) throw new Unsuitable("it is open whether the call fails");
    return this.#refuse(failures, written, returned);
  }

  /** No memory or a compile error fails a jitted call as a whole. */
  #refuse(failures, written, returned) {
    const updates = written.flatMap(([cell, { value }]) =>
      [...cell.value.notices].filter((each) => !value.notices.has(each)),
    );
    if (![...union([...returned, ...updates], "failures")].some(({ isRefusal }) => isRefusal)) {
      throw new Unsuitable("the refused work might be optimised away");
    }
    const touchesGradient = ([cell, { grad }]) => cell.grad !== grad || this.#cells.some((leaf) => leaf.grad === cell);
    if (returned.some((value) => opsOf(value).length > 0) || written.some(touchesGradient)) {
      throw new Unsuitable("it is open what becomes of the gradients");
    }
    const notice = this.#fail({ failures });
    for (const [cell, state] of written) Object.assign(cell, state, { value: withNotices(state.value, [notice]) });
    // A result that was not computed from the failure may or may not reject.
    return returned.map((value) =>
      hasFailed(value) ? this.#newCell(spoiled(value, notice.failures)) : this.#newCell(value, { isUnspecified: true }),
    );
  }

  /** Each cell with a copy of its state. */
  #save() {
    return this.#cells.map((cell) => [cell, { ...cell }]);
  }

  #newCell(value, traits?) {
    const cell = { value, grad: null, failedPass: undefined, isDisposed: false, ...NOTHING_FAILING, ...traits };
    if (cell.isLeaf) cell.value = asLeaf(value, cell);
    this.#cells.push(cell);
    return cell;
  }

  /** Notes that a step has failed. */
  #fail({ failures, passes = new Set() }, isTraining = true) {
    if ([...failures].some(({ isRefusal }) => isRefusal) && this.#pendingPasses.some((pass) => passes.has(pass))) {
      throw new Unsuitable("it is open whether the backward pass has run, or fails with the update from it");
    }
    const notice = new Notice(failures, isTraining);
    this.#notices.push(notice);
    return notice;
  }

  #update(op, args, noGrad) {
    const { cell } = args[0];
    if (cell.isView) throw new Unsuitable("weft does not write through a view");
    if (cell.failing.length > 0 && args.slice(1).some((arg) => arg?.cell === cell)) {
      throw new Unsuitable("it is open which of its two values the operand is");
    }
    // An update starts from the value that a failed one leaves.
    const value = evaluateCall(op, args, (each, position) => (position === 0 ? each.value : operandOf(each)));
    const isRecorded = !noGrad && value.tape.size > 0;
    // A gradient still passes through the ops that made an overwritten value, and so through their failures.
    if (isRecorded && ([value, cell.value].some(hasFailed) || cell.failing.length > 0))
      throw new Unsuitable("the tape is left open");

    if (hasFailed(value)) {
      const notice = this.#fail(value, !!cell.isLeaf);
      if (hasFailed(cell.value)) notice.relax();
      cell.value = withNotices(cell.value, [notice]);
      if (!cell.isLeaf) cell.failing = [...cell.failing, ...notice.failures];
    } else {
      if (op === "copy") this.#willOverwrite(cell, args[1]);
      const kept = { ...value, notices: cell.value.notices };
      cell.value = cell.isLeaf ? asLeaf(kept, cell) : isRecorded ? kept : detached(kept);
    }
  }

  #willOverwrite(cell, source) {
    if (typeof source !== "number" && [...cell.value.failures].some(({ isRefusal }) => isRefusal)) {
      throw new Unsuitable("weft may need the refused value, to go back to if the source should fail");
    }
    // A failed update that is overwritten before it has run may never be tried.
    const open = [...cell.value.notices].filter(({ isOpen }) => isOpen);
    if (this.#outside && open.length > 0) throw new Unsuitable("it is open whether the call fails");
    for (const notice of open) notice.relax();
    if (cell.failing.length > 0) cell.isUnclear = true;
  }

  #backward(loss, { retainGraph }) {
    const root = operandOf(loss);
    const ops = opsOf(root);
    if (ops.some((op) => this.#spent.has(op))) throw new Unsuitable("an earlier pass freed the graph");
    if (ops.some((op) => this.#outside?.has(op))) throw new Unsuitable("a pass inside jit cannot leave it");
    if (!this.#outside) this.#mayRun();
    if (!retainGraph) for (const op of ops) this.#spent.add(op);

    const notice = hasFailed(root) && this.#fail(root);
    if (notice) loss.value = spoiled(root, notice.failures);
    const pass = { device: root.device };
    this.#pendingPasses = [...this.#pendingPasses, pass];
    loss.value = { ...loss.value, passes: new Set([...root.passes, pass]) };
    for (const [leaf, array] of gradientsOf(root)) {
      if (leaf.grad) catchUp(leaf.grad);
      // A gradient that had no earlier value starts afresh.
      if (leaf.grad?.failedPass?.notice.state === "given") leaf.grad = null;
      if (leaf.grad?.failedPass) throw new Unsuitable("it is open whether this pass fails with the earlier one");
      const earlier = leaf.grad?.value;
      const passes = union(earlier ? [earlier, loss.value] : [loss.value], "passes");
      const sum = { ...plain(earlier ? differentiable.add(earlier, array) : array, leaf.value.device), passes };
      leaf.grad ??= this.#newCell(sum);
      leaf.grad.value = notice ? spoiled(sum, notice.failures) : sum;
      if (notice) leaf.grad.failedPass = { notice, earlier };
    }
  }

  /** For work that may or may not take the pending updates along. */
  #mayRun() {
    for (const cell of this.#cells) if (cell.failing.length > 0) cell.isUnclear = true;
  }
}
