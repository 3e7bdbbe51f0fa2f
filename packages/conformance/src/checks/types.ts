// Each statement that moves a value, at each type: every bit must arrive.
import type { Target } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { assign, declare, int, mutable, named, read, repeat, storedTypes, when, write } from "../build/statements.js";
import type { Check } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";
import { fullValues } from "../tables/values.js";

function naming(dtype: DType): Written {
  const [i, k] = [named("i"), named("k")];
  const values = fullValues(dtype, 8);
  const [first, latest] = [named("first", dtype), named("latest", dtype)];
  return {
    subject: `names of ${dtype}`,
    contract: "A name holds every value of its type, and keeps what it was last assigned.",
    types: { out: dtype, a: dtype },
    outputs: { out: 6 },
    inputs: { a: values },
    grid: { i: 6 },
    body: [
      declare("first", read("a", i, dtype)),
      mutable("latest", first),
      when(int(2).lt(i), repeat("k", int(3), assign("latest", read("a", i.add(k), dtype)))),
      write("out", i, latest),
    ],
    expected: { out: [...values.slice(0, 3), ...values.slice(5)] },
  };
}

/** A counter of each type that can count, which must have that type and no other. */
function counting(dtype: DType): Written {
  const [k, total] = [named("k", dtype), named("total", dtype)];
  const last = UOp.const(dtype, 2n ** BigInt(dtype.bits - 2));
  return {
    subject: `a counter of ${dtype}`,
    contract: "A counter has its extent's type, in whatever it is used, and an extent of 0 gives no iteration.",
    types: { out: dtype },
    outputs: { out: 1 },
    body: [
      mutable("total", UOp.const(dtype, 0)),
      repeat("k", UOp.const(dtype, 4), assign("total", total.add(k.mul(last)).add(k.shl(dtype.bits - 8)))),
      repeat("never", UOp.const(dtype, 0), assign("total", total.add(1))),
      write("out", int(0), total),
    ],
    expected: { out: [6n * 2n ** BigInt(dtype.bits - 2) + 6n * 2n ** BigInt(dtype.bits - 8)] },
  };
}

/** Names and counters of every type that the target stores. */
export function typeChecks(target: Target): Check[] {
  const types = storedTypes(target);
  const counters = types.filter((dtype) => dtype === dtypes.int32 || dtype === dtypes.int64);
  return [writtenCheck("statements: every type", () => [...types.map(naming), ...counters.map(counting)])];
}
