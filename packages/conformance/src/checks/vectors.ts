// Making vectors, taking them apart, and moving them to and from memory.
import type { Target } from "@weft/codegen";
import { convert, type DType, dtypes, limits, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import {
  assign,
  declare,
  int,
  lacksScatter,
  lane,
  mutable,
  named,
  read,
  stores,
  vector,
  when,
  write,
} from "../build/statements.js";
import { type Check, upTo } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";

/** What a target with vectors renders beside their operations. */
export function vectorChecks(target: Target): Check[] {
  const { lanes = 1, dtypes: all = [] } = target.vectors ?? {};
  const types = all.filter((dtype) => dtype !== dtypes.bool && stores(target, dtype));
  const [i, n] = [named("i"), named("n")];
  const values = upTo(2 * lanes, (position) => position + 1);
  const first = values.slice(0, lanes);
  const masks = [
    { mask: n.lt(lanes), count: lanes },
    { mask: n.lt(0), count: 0 },
    ...(all.includes(dtypes.bool) ? [{ mask: vector(upTo(lanes, (at) => int(at).lt(n))), count: lanes - 1 }] : []),
  ];

  /** A program in which each grid point takes its lane of the vector `v`. */
  const byLane = (dtype: DType, contract: string, out: number[], ...body: Written["body"]): Written => {
    const parts = upTo(lanes, (at) => lane(named("v", vectorOf(dtype, lanes)), at));
    const own = parts.reduce((others, part, at) => i.eq(at).where(part, others));
    return {
      subject: `${vectorOf(dtype, lanes)}`,
      contract,
      types: { out: dtype, a: dtype },
      outputs: { out: lanes },
      inputs: { a: values },
      scalars: { n: lanes - 1 },
      grid: { i: lanes },
      body: [...body, write("out", i, own)],
      expected: { out },
    };
  };
  const gathered = (dtype: DType): UOp => vector(upTo(lanes, (at) => read("a", int(at), dtype)));
  const loaded = (dtype: DType, at: UOp, mask?: UOp): UOp => read("a", at, vectorOf(dtype, lanes), mask);
  const wideningLoads = (): Written[] =>
    (target.vectors?.widens ?? []).flatMap((narrow) => {
      const { min, max } = limits(narrow);
      const elements = values.map((value) => (value % 2 ? Number(min) + value : Number(max) - value));
      return types.map((dtype): Written => {
        const out = elements.slice(lanes - 1, 2 * lanes - 1).map((value) => Number(convert(dtype, value)));
        const contract = "A cast of a load of narrow integers extends each by its own sign, from any address.";
        return {
          ...byLane(dtype, contract, out, declare("v", loaded(narrow, n).cast(dtype))),
          subject: `${vectorOf(narrow, lanes)} to ${dtype}`,
          types: { out: dtype, a: narrow },
          inputs: { a: elements },
        };
      });
    });
  const lacks = !target.vectors && "vectors";
  return [
    writtenCheck(
      "vectors: lanes",
      () =>
        types.map((dtype) =>
          byLane(
            dtype,
            "A VECTOR has its sources as lanes, in order, and a constant vector has its value in every lane.",
            first.map((value, at) => (at % 2 ? 99 : value)),
            mutable("v", UOp.of("CONST", vectorOf(dtype, lanes), [], UOp.const(dtype, 99).value ?? 0)),
            when(i.and(1).eq(0), assign("v", gathered(dtype))),
          ),
        ),
      lacks,
    ),
    writtenCheck(
      "vectors: loads",
      () => [
        ...types.flatMap((dtype) => [
          ...(target.texels ? [int(lanes)] : [int(lanes), n]).map((at) =>
            byLane(
              dtype,
              "A load of a vector reads consecutive elements from any address, aligned or not.",
              first.map((value) => value + Number(at.value ?? lanes - 1)),
              declare("v", loaded(dtype, at)),
            ),
          ),
          ...(target.texels ? [] : masks).map(({ mask, count }) =>
            byLane(
              dtype,
              "A mask is one bool or one for each lane. A lane that is masked is 0, and may lie outside the buffer.",
              first.map((value, at) => (at < count ? value + 2 * lanes - count : 0)),
              declare("v", loaded(dtype, int(2 * lanes - count), mask)),
            ),
          ),
        ]),
        ...wideningLoads(),
      ],
      lacks,
    ),
    writtenCheck(
      "vectors: stores",
      () =>
        types.flatMap((dtype) =>
          [{ mask: undefined, count: lanes }, ...masks].map(({ mask, count }, position) => {
            const start = position === 0 ? 1 : lanes;
            return {
              subject: `${vectorOf(dtype, lanes)}`,
              contract:
                "A store of a vector writes consecutive elements from any address, and leaves masked lanes alone.",
              types: { out: dtype, a: dtype },
              outputs: { out: values.map(() => 99) },
              inputs: { a: values },
              scalars: { n: lanes - 1 },
              body: [write("out", int(start), gathered(dtype), mask)],
              expected: { out: values.map((_, at) => (at >= start && at < start + count ? at - start + 1 : 99)) },
            };
          }),
        ),
      lacks || lacksScatter(target),
    ),
  ];
}
