// Where a thread is, and what it exchanges with others. Threads lie along x, so a subgroup is a run of neighbours, and
// only the last subgroup of a workgroup can have lanes with no thread.
import { type DType, dtypes } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { cast, compare, plain, select } from "./arithmetic.js";
import { type Builder, listed, type Value } from "./builder.js";
import { typeOf } from "./types.js";

type Reducer = UOp<"SUBGROUP_REDUCE">["arg"];

/** What the renderer's options say of subgroups. */
export interface Subgroups {
  readonly subgroupSize: number;
  readonly subgroupIds: boolean;
}

function reductionOf(reducer: Reducer, { kind }: DType): string {
  if (reducer === "sum" || reducer === "prod") return reducer === "sum" ? "add" : "mul";
  return `${reducer}${kind === "float" ? "imumf" : kind === "signed" ? "si" : "ui"}`;
}

/** Writes the ids and collectives of one kernel. */
export class Threads {
  constructor(
    private readonly b: Builder,
    private readonly threads: number,
    private readonly subgroups: Subgroups,
    /** Gives the number of points in the grid. */
    private readonly points: () => Value,
  ) {}

  id(kind: UOp<"ID">["arg"]): Value {
    const { b, threads } = this;
    const { subgroupSize, subgroupIds } = this.subgroups;
    const read = (op: string): Value => cast(b, b.op(dtypes.index, op), dtypes.int32);
    switch (kind) {
      case "thread":
        return read("gpu.thread_id x");
      case "threads":
        return read("gpu.block_dim x");
      case "workgroup":
        return read("gpu.block_id x");
      case "workgroups":
        return cast(b, this.points(), dtypes.int32);
      case "global":
        return read("gpu.global_id x");
      case "globals":
        return plain(b, "MUL", this.id("workgroups"), this.id("threads"));
      case "lane":
        return read("gpu.lane_id");
      case "lanes":
        return subgroupIds ? read("gpu.subgroup_size : index") : b.constant(dtypes.int32, subgroupSize);
      case "subgroup":
        return subgroupIds ? read("gpu.subgroup_id : index") : plain(b, "IDIV", this.id("thread"), subgroupSize);
      case "subgroups":
        return subgroupIds
          ? read("gpu.num_subgroups : index")
          : b.constant(dtypes.int32, Math.ceil(threads / subgroupSize));
    }
  }

  /** Another lane's value. Where there is no such lane MLIR gives poison, which is replaced by the thread's own value. */
  shuffle(mode: UOp<"SHUFFLE">["arg"], value: Value, n: Value): Value {
    const { b } = this;
    const width = this.#width();
    // MLIR 22 gives NVIDIA the wrong bound for "up" in a subgroup that is not full.
    const byIndex = mode === "up" && !this.#isFull;
    const offset = byIndex ? plain(b, "MAX", plain(b, "SUB", this.id("lane"), n), 0) : n;
    const { result, isValid } = this.#shuffle(mode === "index" || byIndex ? "idx" : mode, value, offset, width);
    return select(b, isValid, result, value);
  }

  subgroupReduce(reducer: Reducer, value: Value): Value {
    const { b } = this;
    const { dtype } = value;
    if (this.#isFull) {
      const type = typeOf(dtype);
      const op = `gpu.subgroup_reduce ${reductionOf(reducer, dtype)} ${value.name} uniform : (${type}) -> ${type}`;
      return b.op(dtype, op);
    }
    // MLIR expands that op into shuffles that take every lane to have a thread. So the values are gathered in lane 0.
    const [width, op] = [this.#width(), ({ sum: "ADD", prod: "MUL", max: "MAX", min: "MIN" } as const)[reducer]];
    let total = value;
    for (let distance = 1; distance < Math.min(this.threads, this.subgroups.subgroupSize); distance *= 2) {
      const { result, isValid } = this.#shuffle("down", total, b.constant(dtypes.int32, distance), width);
      total = select(b, isValid, plain(b, op, total, result), total);
    }
    return this.#shuffle("idx", total, b.constant(dtypes.int32, 0), width).result;
  }

  workgroupReduce(reducer: Reducer, value: Value, isInLoop: boolean): Value {
    const { b } = this;
    const { name, dtype } = value;
    const type = typeOf(dtype);
    // MLIR expands the op into one that ends by reading workgroup memory, which its next turn begins by writing.
    if (isInLoop) b.line("gpu.barrier");
    return b.op(dtype, `gpu.all_reduce ${reductionOf(reducer, dtype)} ${name} uniform {} : (${type}) -> ${type}`);
  }

  get #isFull(): boolean {
    return this.threads % this.subgroups.subgroupSize === 0;
  }

  /** How many threads the running subgroup has. */
  #width(): Value {
    const { b, threads } = this;
    const { subgroupSize } = this.subgroups;
    if (this.#isFull || threads < subgroupSize) return b.constant(dtypes.int32, Math.min(threads, subgroupSize));
    const rest = threads % subgroupSize;
    const isInFull = compare(b, "LT", this.id("thread"), threads - rest);
    return select(b, isInFull, subgroupSize, b.constant(dtypes.int32, rest));
  }

  #shuffle(mode: string, value: Value, offset: Value, width: Value): { result: Value; isValid: Value } {
    const { b } = this;
    const result = { name: b.fresh("shuffled"), dtype: value.dtype };
    const isValid = { name: b.fresh("valid"), dtype: dtypes.bool };
    const operands = listed([value, offset, width]);
    b.line(`${listed([result, isValid])} = gpu.shuffle ${mode} ${operands} : ${typeOf(value.dtype)}`);
    return { result, isValid };
  }
}
