import { dtypes } from "@weft/dtype";
import { buffer, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";

const { int32, float32 } = dtypes;
const thread = UOp.of("ID", int32, [], "thread");
const value = thread.cast(float32);

test.each([
  UOp.of("WORKGROUP_REDUCE", float32, [value], "max"),
  UOp.of("SHUFFLE", float32, [value, thread], "index"),
  UOp.of("ATOMIC", int32, [buffer("cells", int32), thread, thread], "add"),
  UOp.of("ATOMIC", float32, [buffer("cells", float32), thread, value], "add"),
])("$op is well formed", (node) => expect(() => verify(node)).not.toThrow());

test.each([
  ["the result", UOp.of("ID", float32, [], "lane")],
  ["the value", UOp.of("SUBGROUP_REDUCE", int32, [value], "sum")],
  ["the lane", UOp.of("SHUFFLE", float32, [value, value], "up")],
  ["xor is not defined on float32", UOp.of("ATOMIC", float32, [buffer("cells", float32), thread, value], "xor")],
])("a fault is named: %s", (problem, node) => expect(() => verify(node)).toThrow(problem));
