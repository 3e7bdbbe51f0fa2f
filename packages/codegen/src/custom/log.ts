// `printf`. Where the target cannot print, threads append records to a buffer, and the host makes lines of them.
import { type DType, dtypes, type HostArray } from "@weft/dtype";
import { formatLine, typesOfFormat } from "../printf.js";
import type { KernelBuilder } from "./builder.js";
import type { Declarations } from "./declarations.js";
import type { KernelBuffer } from "./memory.js";
import type { Tracer } from "./tracer.js";
import { fromLanes, type KernelOperand, KernelValue, scalarOf } from "./value.js";

/** The words of a log. The first counts those asked for. A record is its format's number, its thread, and its values. */
const LOG_WORDS = 2 ** 16;

/** The lines that one kernel can print. */
export class Log {
  readonly #formats: string[] = [];

  constructor(readonly buffer: KernelBuffer<"int32">) {}

  /** Writes the statements that append a record. */
  append(k: KernelBuilder, format: string, values: readonly KernelValue[]): void {
    const { buffer } = this;
    const words = [this.#formats.push(format), k.global, ...values.map((value) => value.bitcast("int32"))];
    // Once the log is full the count stops, so that it cannot wrap.
    k.if(buffer.load(0).lt(LOG_WORDS), () => {
      const start = buffer.atomic("add", 0, words.length);
      k.if(start.ge(0).and(start.lt(LOG_WORDS - words.length)), () => {
        for (const [i, word] of words.entries()) buffer.store(start.add(i + 1), word);
      });
    });
  }

  /** A function that prints a finished log, thread by thread, so that every device gives the same text. */
  printer(name: string): (words: HostArray) => undefined {
    const formats = this.#formats.map((text) => ({ text, types: typesOfFormat(text) ?? [] }));
    return ({ buffer, byteOffset }) => {
      const [int32, uint32, float32] = [Int32Array, Uint32Array, Float32Array].map(
        // A cast, since a runtime's `read` gives a copy, which is never shared.
        (Type) => new Type(buffer as ArrayBuffer, byteOffset, LOG_WORDS),
      );
      const lines: { thread: number; text: string }[] = [];
      for (let at = 1; int32[at] > 0; at += 2 + formats[int32[at] - 1].types.length) {
        const { text, types } = formats[int32[at] - 1];
        const views = types.map((type) => (type === dtypes.int32 ? int32 : type === dtypes.uint32 ? uint32 : float32));
        const values = views.map((view, i) => view[at + 2 + i]);
        lines.push({ thread: int32[at + 1], text: formatLine(text, values) });
      }
      for (const { text } of lines.sort((a, b) => a.thread - b.thread)) console.log(text);
      if (int32[0] >= LOG_WORDS) console.warn(`${name}: only ${lines.length} lines fit in one launch's log`);
    };
  }
}

/** Writes the statements that print one line. */
export function printLine(
  k: KernelBuilder,
  tracer: Tracer,
  declared: Declarations,
  format: string,
  operands: readonly KernelOperand[],
): void {
  const shown = JSON.stringify(format);
  const types = typeof format === "string" ? typesOfFormat(format) : undefined;
  if (!types) tracer.fail(`printf knows %d, %u, %x, %f, %e, %g and %%, but got ${shown}`, TypeError);
  if (types.length !== operands.length) {
    tracer.fail(`${shown} takes ${types.length} values, but got ${operands.length}`, TypeError);
  }
  const fits = ({ kind, bits }: DType, wanted: DType): boolean =>
    wanted.kind === "float" ? kind === "float" : kind !== "float" && bits <= 32;
  const scalars = operands.map((operand, i) => {
    const given = operand instanceof KernelValue && fits(operand.dtype, types[i]) ? operand.cast(types[i]) : operand;
    return scalarOf(tracer, given, types[i], "printf");
  });
  // The line's end is added anyway.
  const line = format.replace(/\n$/, "");
  if (tracer.target.prints) tracer.emit({ kind: "print", format: line, values: scalars });
  else {
    tracer.needs("printf");
    const memory = { dtype: dtypes.int32, shape: [LOG_WORDS], atomic: true, isFixed: true, fill: 0 };
    declared.log ??= new Log(declared.memory({ ...memory, role: "output" }, "log"));
    const values = scalars.map((scalar) => fromLanes(tracer, scalar.dtype, [scalar]));
    declared.log.append(k, line, values);
  }
}
