// The runtime: each call is a line of JSON to one Python process, which keeps the calls in order.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { DeviceError, type Program, type Runtime } from "@weft/codegen";
import { arrayTypeOf, type DType, type HostArray, toStorage } from "@weft/dtype";
import { renderer } from "./renderer.js";

type Memory = { id: number; dtype: DType; length: number };
type Kernel = { source: string; program: Program };

const encode = (data: HostArray) => Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");

/** A device that runs kernels with `python3`, until it is destroyed. */
export async function python() {
  const host = fileURLToPath(new URL("../src/host.py", import.meta.url));
  const child = spawn("python3", ["-B", host], { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  child.stdin.on("error", () => {}); // If Python has ended, the next read says so.
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (...call: unknown[]) => child.stdin.write(`${JSON.stringify(call)}\n`);
  let count = 0;

  const runtime: Runtime<{ source: string }, Memory, Kernel> = {
    maxBufferBytes: 2 ** 27,
    alloc(dtype, length) {
      send("alloc", ++count, (length * dtype.bits) / 8);
      return { id: count, dtype, length };
    },
    free: ({ id }) => send("free", id),
    write: ({ id }, data) => send("write", id, encode(data)),
    async read({ id, dtype, length }) {
      send("read", id);
      const { data, error } = JSON.parse((await answers.next()).value ?? '{ "error": "the process has ended" }');
      if (error) throw new DeviceError(`python: ${error}`);
      return new (arrayTypeOf(dtype))(new Uint8Array(Buffer.from(data, "base64")).buffer, 0, length);
    },
    compile: ({ source }, program) => ({ source, program }),
    run(launches) {
      for (const { kernel, buffers, scalars, locals, grid } of launches) {
        const { source, program } = kernel;
        const views = program.buffers.map(({ dtype, written }, i) => [buffers[i].id, dtype.name, written]);
        const values = program.scalars.map(({ dtype }, i) => [encode(toStorage(dtype, [scalars[i]])), dtype.name]);
        send("run", source, views, values, locals, grid);
      }
    },
  };
  return { name: "python", renderer, runtime, destroy: () => child.stdin.end() };
}
