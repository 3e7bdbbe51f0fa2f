// Atomic floats for a target that has only atomic integers. The memory holds their bits, and it is bits that an addition
// compares: a NaN is unequal to itself, so a loop that compared floats would never end.
import { dtypes } from "@weft/dtype";
import { buffer, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { Writer } from "../collectives/writer.js";
import type { Declaration, Expression, Program, Statement } from "../program.js";

const isAtomicFloat = ({ atomic, dtype }: Declaration): boolean => Boolean(atomic) && dtype === dtypes.float32;

/** Writes an ATOMIC of float32 as ones of uint32, and gives the bits of the old value. */
function onBits(writer: Writer, { arg, src: [memory, index, operand] }: UOp<"ATOMIC">): Expression {
  const { bool, uint32, float32 } = dtypes;
  const words = memory.is("BUFFER") ? buffer(memory.arg.name, uint32) : memory;
  const atomic = (op: ArgOf<"ATOMIC">, ...operands: Expression[]): Expression =>
    UOp.of("ATOMIC", uint32, [words, index, ...operands.map((value) => value.bitcast(uint32))], op);
  if (arg === "load") return writer.let("bits", atomic(arg));
  if (arg === "exchange") return writer.let("bits", atomic(arg, operand));
  const expected = writer.let("expected", atomic("load"), true);
  const isPending = writer.let("pending", UOp.const(bool, true), true);
  writer.while(isPending, () => {
    const found = writer.let("found", atomic("compare-exchange", expected, expected.bitcast(float32).add(operand)));
    writer.assign(isPending, found.ne(expected));
    writer.assign(expected, found);
  });
  return expected;
}

/** The program with its atomic float32 memory declared as uint32. */
export function withoutFloatAtomics(program: Program, target: Target): Program {
  const { buffers, locals } = program;
  if (![...buffers, ...locals].some(isAtomicFloat)) return program;
  const writer = new Writer(program, target);
  const block = (statements: readonly Statement[]): Statement[] =>
    writer.collect(() => {
      for (const statement of statements) {
        if ("body" in statement) writer.emit({ ...statement, body: block(statement.body) });
        else if (statement.kind === "let" && statement.value.is("ATOMIC") && statement.value.dtype.kind === "float") {
          writer.emit({ ...statement, value: onBits(writer, statement.value).bitcast(dtypes.float32) });
        } else writer.emit(statement);
      }
    });
  const inBits = <Memory extends Declaration>(memory: Memory): Memory =>
    isAtomicFloat(memory) ? { ...memory, dtype: dtypes.uint32 } : memory;
  return { ...program, buffers: buffers.map(inBits), locals: locals.map(inBits), body: block(program.body) };
}
