import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { isRight, launch, meets, scale, trapper, witness } from "./kernels.js";

const timeout = 60_000;

describe("with workers", { timeout }, async () => {
  const device = await wasm({ threads: 3 });

  test("workers join in, on kernels that come after others were released too", async () => {
    for (let round = 0; round < 3; round++) {
      const kernel = witness(device);
      expect(await meets(device, kernel)).toBe(true);
      device.runtime.release(kernel);
    }
  });

  test("one thread never meets another", async () => {
    const alone = await wasm({ threads: 1 });
    expect(await meets(alone, witness(alone), 10)).toBe(false);
  });

  test("every point of every launch runs once, with scratch of its own, while kernels come and go", async () => {
    let kernel = scale(device);
    for (let round = 0; round < 2000; round++) {
      if (round % 100 === 0) {
        device.runtime.release(kernel);
        kernel = scale(device);
      }
      const n = 1 + ((round * 37) % 900);
      const out = await launch(device, kernel, { points: 1 + (round % 71), n, tile: n });
      expect(out.findIndex((value, point) => value !== n * (point + 1))).toBe(-1);
    }
  });

  test("a trap on a worker is an error, after which the worker goes on", async () => {
    await expect(async () => {
      const kernel = trapper(device);
      // The calling thread may be the one that takes the trapping point.
      for (let attempt = 0; attempt < 100; attempt++) {
        await meets(device, kernel).catch((error) => {
          if (error.message.includes("worker")) throw error;
        });
      }
    }).rejects.toThrow("wasm: overlap failed: Error: a trap on a worker thread");
    expect(await meets(device, witness(device))).toBe(true);
  });

  test("workers see memory that grew, above 2 GiB too", async () => {
    device.runtime.alloc(dtypes.float32, 5 * 2 ** 27);
    // Smaller requests would go into the holes below.
    const out = await launch(device, scale(device), { points: 64, n: 2 ** 19, tile: 2 ** 19, length: 2 ** 19 });
    expect(out.slice(0, 64)).toEqual(Array.from({ length: 64 }, (_, point) => 2 ** 19 * (point + 1)));
    expect(await isRight(device)).toBe(true);
  });
});

/** What a module prints, once its process has ended by itself. */
async function output(script: string, ...flags: string[]): Promise<string> {
  const prelude = `
    import { dtypes } from "@weft/dtype";
    import { onOwnThread } from "@weft/runtime-wasm/internal";
    import { counter, createWasmDevice, isRight, launch, meets, scale, witness } from "./kernels.js";
    const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
    const workers = [];
    process.on("worker", (worker) => workers.push(worker));`;
  const args = [...flags, "--input-type=module", "-e", `${prelude}\n${script}`];
  const cwd = new URL(".", import.meta.url);
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, timeout, env: {} });
  return stdout.trim();
}

describe("in a process of its own", { timeout }, () => {
  test("workers start only for real work, sleep when idle, and let the process end", async () => {
    const script = `
      globalThis.device = createWasmDevice({ threads: 2 });
      await launch(device, scale(device), { points: 100, n: 1, tile: 1, work: 1000 });
      await pause(0);
      const early = workers.length;
      const met = await meets(device, witness(device));
      await pause(200);
      const before = process.cpuUsage();
      await pause(500);
      const { user, system } = process.cpuUsage(before);
      console.log(early, workers.length, met, user + system < 100_000);`;
    expect(await output(script)).toBe("0 1 true true");
  });

  test("a dropped device's workers end", async () => {
    const script = `
      await (async () => {
        const device = createWasmDevice({ threads: 3 });
        await meets(device, witness(device));
      })();
      while (workers.some(({ threadId }) => threadId !== -1)) {
        gc();
        await pause(10);
      }
      console.log(workers.length);`;
    expect(await output(script, "--expose-gc")).toBe("2");
  });

  test("a driver keeps the process alive only while it works, and ends with its device", async () => {
    const script = `
      const count = (device) => onOwnThread(device.runtime, () => launch(device, witness(device), { points: 1, n: 1e7 }));
      await (async () => void (await count(createWasmDevice({ threads: 1 }))))();
      while (workers[0].threadId !== -1) {
        gc();
        await pause(10);
      }
      globalThis.device = createWasmDevice({ threads: 1 });
      console.log(...(await count(device)), workers.length);`;
    expect(await output(script, "--expose-gc")).toBe("10000000 2");
  });

  test("a driver that is ended in the middle of its work rejects the read", async () => {
    const script = `
      const device = createWasmDevice({ threads: 1 });
      const result = onOwnThread(device.runtime, () => {
        setTimeout(() => workers[0].terminate());
        return launch(device, witness(device), { points: 1, n: 2e9 });
      });
      console.log(await result.catch(String), await onOwnThread(device.runtime, () => isRight(device)));`;
    expect(await output(script)).toBe("DeviceError: wasm: the device's worker has ended true");
  });

  // The first buffer of the device, whose two points each count in their own element.
  const counting = `
    const device = createWasmDevice({ threads: 2 });
    const { runtime } = device;
    const out = runtime.alloc(dtypes.int32, 2);
    const counts = new Int32Array(runtime.memory.buffer, out.block.address, 2);
    const hasBegun = (point) => Atomics.load(counts, point) > 0;
    const kernel = counter(device);
    const count = async (n) => {
      runtime.run([{ kernel, buffers: [out], scalars: [n], locals: [0], grid: [2], work: 1e9 }]);
      return runtime.read(out);
    };
    await meets(device, witness(device));`;

  test("a worker that ends during a launch is an error, and the device goes on", async () => {
    // The calling thread's own chunk ends the worker, once that is in the middle of the other.
    const script = `${counting}
      kernel.entry = () => {
        while (!hasBegun(0) && !hasBegun(1));
        workers[0].terminate();
      };
      console.log(await count(2e9).catch(String));
      console.log(await runtime.read(out).catch(String), await isRight(device));`;
    const error = "DeviceError: wasm: count failed: Error: a worker ended during the launch";
    expect(await output(script)).toBe(`${error}\n${error} true`);
  });

  test.for([
    ["worker", 0, "count failed: Error: a worker ended during the launch"],
    ["driver", 1, "the device's worker has ended"],
  ])("so is a %s that ends while the two share a launch", async ([, ended, message]) => {
    const script = `${counting}
      const result = onOwnThread(runtime, () => count(1e9)).catch(String);
      while (!hasBegun(0) || !hasBegun(1)) await pause(1);
      workers[${ended}].terminate();
      console.log(await result, await isRight(device));`;
    expect(await output(script)).toBe(`DeviceError: wasm: ${message} true`);
  });

  test("workers start from a bundle that has none of the package's files beside it", async () => {
    const contents = `
      import { wasm } from "@weft/runtime-wasm";
      import { meets, witness } from "./kernels.js";
      const device = await wasm({ threads: 2 });
      console.log(await meets(device, witness(device)));`;
    const folder = mkdtempSync(join(tmpdir(), "weft-bundle-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const outfile = join(folder, "app.mjs");
    const stdin = { contents, resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
    await build({ stdin, outfile, bundle: true, platform: "node", format: "esm" });
    expect(await promisify(execFile)(process.execPath, [outfile])).toEqual({ stdout: "true\n", stderr: "" });
  });

  test("where workers are forbidden, one thread does the work, and says so once", async () => {
    const permission = process.allowedNodeEnvironmentFlags.has("--permission") ? "" : "experimental-";
    const script = `
      console.warn = console.log;
      const device = createWasmDevice({ threads: 2 });
      console.log(await isRight(device), await onOwnThread(device.runtime, () => isRight(device)), workers.length);`;
    expect(await output(script, `--${permission}permission`, "--allow-fs-read=*")).toMatch(
      /^wasm: a worker failed.*\ntrue true 0$/,
    );
  });
});
