// Making vectors, taking them apart, and moving them to and from memory.
import type { Statement, Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { assign, declare, int, lacksScatter, mutable, named, read, stores, when, write } from "../build/statements.js";
import { type Check, upTo } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";
import { fullValues } from "../tables/values.js";

/** A mask, given that `n` is one less than the lanes, and the lanes that it picks. */
interface Mask {
  readonly mask?: UOp;
  picks(at: number): boolean;
}

/** The programs for one type of vector. Each has two vectors' worth of values in `a`. */
class VectorPrograms {
  readonly #values: Scalar[];
  readonly #type: DType;
  readonly #i = named("i");
  readonly #n = named("n");

  constructor(
    private readonly target: Target,
    private readonly dtype: DType,
    private readonly lanes: number,
  ) {
    this.#values = fullValues(dtype, 2 * lanes);
    this.#type = vectorOf(dtype, lanes);
  }

  moves(): Written[] {
    const { dtype, lanes } = this;
    const values = this.#values;
    const last = values[2 * lanes - 1];
    const isEven = this.#i.and(1).eq(0);
    const v = named("v", this.#type);
    const selected = this.#byLane(
      "The condition of a WHERE on vectors may be one bool.",
      (at) => values[at % 2 ? at + lanes : at],
      declare("v", UOp.of("WHERE", this.#type, [isEven, this.#gathered(0), this.#gathered(lanes)])),
    );
    return [
      this.#byLane(
        "A VECTOR has its sources as lanes, in order, and a constant vector has its value in every lane.",
        (at) => (at % 2 ? last : values[at]),
        mutable("v", UOp.of("CONST", this.#type, [], convert(dtype, last))),
        when(isEven, assign("v", this.#gathered(0))),
      ),
      this.#byLane(
        "An assign reads all its lanes before it changes any.",
        (at) => values[(at + lanes - 1) % lanes],
        mutable("v", this.#gathered(0)),
        assign("v", UOp.vector(upTo(lanes, (at) => v.lane((at + lanes - 1) % lanes)))),
      ),
      ...(this.target.vectors?.ops.includes("WHERE") ? [selected] : []),
    ];
  }

  loads(): Written[] {
    const { target, lanes } = this;
    const values = this.#values;
    const from = (index: UOp, start: number): Written =>
      this.#byLane(
        "A load of a vector reads consecutive elements from any address, aligned or not.",
        (at) => values[start + at],
        declare("v", read("a", index, this.#type)),
      );
    if (target.texels) return [from(int(lanes), lanes)];
    const masked = this.#masks().map(({ mask, picks }) => {
      const start = 2 * lanes - 1 - upTo(lanes, picks).lastIndexOf(true);
      return this.#byLane(
        "A mask is one bool or one for each lane. A lane that is masked is 0, and may lie outside the buffer.",
        (at) => (picks(at) ? values[start + at] : 0),
        declare("v", read("a", int(start), this.#type, mask)),
      );
    });
    return [from(int(lanes), lanes), from(this.#n, lanes - 1), ...masked];
  }

  widening(narrow: DType): Written {
    const { dtype, lanes } = this;
    const elements = fullValues(narrow, 2 * lanes);
    const contract = "A cast of a load of narrow integers extends each by its own sign, from any address.";
    const loaded = read("a", this.#n, vectorOf(narrow, lanes));
    return {
      ...this.#byLane(contract, (at) => elements[lanes - 1 + at], declare("v", loaded.cast(dtype))),
      subject: `${loaded.dtype} to ${dtype}`,
      types: { out: dtype, a: narrow },
      inputs: { a: elements },
    };
  }

  stores(): Written[] {
    const { dtype, lanes } = this;
    const values = this.#values;
    const masks: Mask[] = [{ picks: () => true }, ...this.#masks()];
    return masks.map(({ mask, picks }) => {
      const start = mask ? lanes : 1;
      const isInside = (at: number): boolean => at >= start && at < start + lanes;
      // Each element starts as what it would not be given.
      const before = values.map((_, at) =>
        dtype === dtypes.bool && isInside(at) ? 1 - Number(values[at - start]) : 1,
      );
      return {
        subject: `${this.#type}`,
        contract: "A store of a vector writes consecutive elements from any address, and leaves masked lanes alone.",
        types: { out: dtype, a: dtype },
        outputs: { out: before },
        inputs: { a: values },
        scalars: { n: lanes - 1 },
        body: [write("out", int(start), this.#gathered(0), mask)],
        expected: { out: before.map((old, at) => (isInside(at) && picks(at - start) ? values[at - start] : old)) },
      };
    });
  }

  throughLocal(): Written {
    const { dtype, lanes } = this;
    const program = this.#byLane(
      "Vectors are stored to locals and loaded from them, as with buffers.",
      (at) => this.#values[at + 1],
      ...[0, lanes].map((start) => write("kept", int(start), this.#gathered(start))),
      declare("v", read("kept", int(1), this.#type)),
    );
    return { ...program, types: { ...program.types, kept: dtype }, locals: { kept: 2 * lanes } };
  }

  #masks(): Mask[] {
    const { target, lanes } = this;
    const n = this.#n;
    const whole: Mask[] = [
      { mask: n.lt(lanes), picks: () => true },
      { mask: n.lt(0), picks: () => false },
    ];
    if (!target.vectors?.dtypes.includes(dtypes.bool)) return whole;
    return [
      ...whole,
      { mask: UOp.vector(upTo(lanes, (at) => int(at).lt(n))), picks: (at) => at < lanes - 1 },
      { mask: UOp.vector(upTo(lanes, (at) => int(at % 2 ? 0 : lanes).lt(n))), picks: (at) => at % 2 === 1 },
    ];
  }

  #gathered(start: number): UOp {
    return UOp.vector(upTo(this.lanes, (at) => read("a", int(start + at), this.dtype)));
  }

  /** A program in which each grid point takes its lane of the vector `v`. */
  #byLane(contract: string, right: (at: number) => Scalar, ...body: Statement[]): Written {
    const { dtype, lanes } = this;
    const parts = upTo(lanes, (at) => named("v", this.#type).lane(at));
    const own = parts.reduce((others, part, at) => this.#i.eq(at).where(part, others));
    return {
      subject: `${this.#type}`,
      contract,
      types: { out: dtype, a: dtype },
      outputs: { out: lanes },
      inputs: { a: this.#values },
      scalars: { n: lanes - 1 },
      grid: { i: lanes },
      body: [...body, write("out", this.#i, own)],
      expected: { out: upTo(lanes, right) },
    };
  }
}

/** What a target with vectors renders beside their operations. */
export function vectorChecks(target: Target): Check[] {
  const { lanes = 1, dtypes: all = [], widens = [] } = target.vectors ?? {};
  const check = (name: string, make: (programs: VectorPrograms) => Written[], lacks?: string | false): Check =>
    writtenCheck(
      `vectors: ${name}`,
      () =>
        all.filter((dtype) => stores(target, dtype)).flatMap((dtype) => make(new VectorPrograms(target, dtype, lanes))),
      target.vectors ? lacks : "vectors",
    );
  const widened = widens.filter((narrow) => stores(target, narrow));
  return [
    check("lanes", (programs) => programs.moves()),
    check("loads", (programs) => programs.loads()),
    check(
      "widening loads",
      (programs) => widened.map((narrow) => programs.widening(narrow)),
      widened.length === 0 && "widens",
    ),
    check("stores", (programs) => programs.stores(), lacksScatter(target)),
    check("locals", (programs) => [programs.throughLocal()], target.texels && "locals"),
  ];
}
