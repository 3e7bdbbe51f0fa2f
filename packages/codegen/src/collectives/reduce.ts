// Reductions over a workgroup. One thread leaves the result for all, so they agree on it to the last bit.
import { load } from "@weft/uop";
import type { PlainReducer } from "@weft/uop/internal";
import type { Expression } from "../program.js";
import { isLeader, ordered, reducesNatively, subgroupId, subgroupReduce } from "./native.js";
import { reducerOp } from "./statements.js";
import { int, type Writer } from "./writer.js";

// How many values meet at each node of the tree. More than two saves barriers.
const FAN_IN = 4;

function bySubgroups(writer: Writer, reducer: PlainReducer, value: Expression): Expression {
  const [memory, result] = [writer.exchange(value.dtype), int(writer.threads)];
  const [subgroup, subgroups] = [subgroupId(writer, "subgroup"), subgroupId(writer, "subgroups")];
  const part = subgroupReduce(writer, reducer, value);
  writer.if(isLeader(writer), () => writer.store(memory, subgroup, part));
  writer.barrier();
  writer.if(writer.thread.eq(0), () => {
    writer.store(memory, result, writer.fold(reducerOp(reducer, value.dtype), memory, int(0), subgroups));
  });
  writer.barrier();
  return load(memory, result);
}

function byTree(writer: Writer, reducer: PlainReducer, value: Expression): Expression {
  const { thread, threads } = writer;
  const [memory, op] = [writer.exchange(value.dtype), reducerOp(reducer, value.dtype)];
  writer.store(memory, thread, value);
  writer.barrier();
  for (let count = threads; count > 1; count = Math.ceil(count / FAN_IN)) {
    const nodes = Math.ceil(count / FAN_IN);
    writer.if(thread.lt(nodes), () => {
      const total = writer.let("total", load(memory, thread), true);
      for (let offset = nodes; offset < count; offset += nodes) {
        const join = (): void =>
          writer.assign(total, total.alu(op, writer.let("other", load(memory, thread.add(offset)))));
        if (offset + nodes <= count) join();
        else writer.if(thread.lt(count - offset), join);
      }
      writer.store(memory, nodes === 1 ? int(threads) : thread, total);
    });
    writer.barrier();
  }
  return load(memory, int(threads));
}

/** Writes the reduction of a value over the workgroup, and gives an expression that must be read at once. */
export function workgroupReduce(writer: Writer, reducer: PlainReducer, value: Expression): Expression {
  if (writer.threads === 1) return value;
  if (!reducesNatively(writer.target, reducer, value.dtype)) return byTree(writer, reducer, value);
  return ordered(writer, reducer, value, (key) => bySubgroups(writer, reducer, key));
}
