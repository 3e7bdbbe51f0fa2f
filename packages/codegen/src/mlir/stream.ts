// The host's work as a chain of asynchronous ops, since only those forms lower to LLVM.
import type { Builder } from "./builder.js";

/** Writes ops of the `gpu` dialect, each of which waits for the one before it. */
export class Stream {
  #token: string | undefined;

  constructor(readonly b: Builder) {}

  run(op: string, operands: string): void {
    this.#write(op, operands, "");
  }

  /** The same for an op with a result, whose name it gives. */
  make(op: string, operands: string, stem: string): string {
    const name = this.b.fresh(stem);
    this.#write(op, operands, `${name}, `);
    return name;
  }

  /** Has the host wait for the ops so far. The next one begins a new chain. */
  finish(): void {
    if (this.#token) this.b.line(`gpu.wait [${this.#token}]`);
    this.#token = undefined;
  }

  #write(op: string, operands: string, results: string): void {
    const before = this.#token ?? this.b.typed("", "gpu.wait async", "t").name;
    this.#token = this.b.fresh("t");
    this.b.line(`${results}${this.#token} = gpu.${op} async [${before}] ${operands}`);
  }
}
