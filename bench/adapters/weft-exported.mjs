// The matmul of `cold_start`, from a program that was exported beforehand. Reading its file is timed too.
import { loadProgram } from "@weft/run";
import { env, inPage, threads } from "../lib/util.mjs";

export const info = { kind: "exported" };
export default {
  async matmul(inputs) {
    const file = inPage ? await fetch("/program.weft") : (await import("node:fs")).readFileSync(env.BENCH_PROGRAM);
    const program = await loadProgram(file, { threads });
    let result;
    return {
      async run() {
        [result] = await program.run([inputs.a, inputs.b]);
      },
      read: async () => result.data,
    };
  },
};
