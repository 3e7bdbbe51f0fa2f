import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Worker } from "node:worker_threads";
import { DeviceError } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { native } from "@weft/runtime-native";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { int, named, program, read, repeat, write } from "../../codegen/test/programs.ts";
import { folder, needsCompiler, ramp, rampScript, runRamp, spyCompiler } from "./support.ts";

const { int32 } = dtypes;
const cache = false;

afterEach(() => vi.unstubAllEnvs());

const compiled = ({ renderer, runtime }, code) => runtime.compile(renderer.render(code), code);
const launchOf = (kernel, out, more) => ({
  kernel,
  buffers: [out],
  scalars: [],
  locals: [],
  grid: [3],
  work: 1,
  ...more,
});

test.each([
  [4, "native: expected options such as { threads: 2 }, but got 4"],
  [{ threads: 0 }, "native: threads must be a whole number from 1 to 256, but is 0"],
  [{ threads: "2" }, 'native: threads must be a whole number from 1 to 256, but is "2"'],
  [{ compiler: "" }, 'native: compiler must be the name or path of a program, but is ""'],
  [{ cache: true }, "native: cache must be the path of a folder, or false, but is true"],
  [{ renderer: {} }, "native: renderer must be a Renderer"],
])("refuses %o", (options, message) => expect(native(options)).rejects.toThrow(message));

test("with no compiler, the error says what to install", async () => {
  vi.stubEnv("PATH", folder());
  vi.stubEnv("CC", undefined);
  const error = await native().catch((error) => error);
  expect(error).toBeInstanceOf(DeviceError);
  expect(error.message).toMatch(/^native: no working C compiler\. Install .*(apt install gcc|xcode-select)/);
});

describe("with a compiler", () => {
  beforeEach(needsCompiler);

  test("no shell reads a path", async () => {
    const name = "a b;$(exit 1)'";
    const device = await native({ compiler: spyCompiler(name).compiler, cache: join(folder(), name) });
    expect(await runRamp(device, 2)).toEqual([0, 2, 4]);
  });

  test("the new kernels compile together, although their names are the same", async () => {
    const { compiler, builds } = spyCompiler();
    const device = await native({ compiler, cache });
    const launches = [2, 3, 4].map((factor) =>
      launchOf(compiled(device, ramp(factor)), device.runtime.alloc(int32, 3)),
    );
    device.runtime.run([launches[0], launches[0]]);
    device.runtime.run(launches);
    const results = await Promise.all(launches.map(({ buffers }) => device.runtime.read(buffers[0])));
    expect([results.map((data) => data[1]), builds()]).toEqual([[2, 3, 4], 1]);
  });

  test("a run whose compiler fails changes nothing, and can be tried again", async () => {
    const full = join(folder(), "full");
    const { compiler } = spyCompiler("spy", `if [ -e "${full}" ]; then echo No space left >&2; exit 1; fi`);
    const device = await native({ compiler, cache });
    const out = device.runtime.alloc(int32, 3);
    const first = launchOf(compiled(device, ramp(2)), out);
    device.runtime.run([first]);
    const second = launchOf(compiled(device, ramp(3)), out);
    device.runtime.write(out, Int32Array.of(7, 8, 9));
    writeFileSync(full, "");
    expect(() => device.runtime.run([first, second])).toThrow(
      /^native: cannot compile ramp: .* failed:\nNo space left/,
    );
    expect([...(await device.runtime.read(out))]).toEqual([7, 8, 9]);
    rmSync(full);
    device.runtime.run([first, second]);
    expect([...(await device.runtime.read(out))]).toEqual([0, 3, 6]);
  });

  test("threads run each grid point once, each with its own scratch, and launches stay in order", async () => {
    const [i, k, points] = [named("i"), named("k"), 211];
    const body = [
      repeat("k", int(200), write("local", k, read("out", int32, i))),
      write("out", i, read("local", int32, int(0)).add(i)),
    ];
    const code = program({ out: int32 }, body, {
      grid: [{ name: "i", dtype: int32 }],
      locals: [{ name: "local", dtype: int32 }],
    });
    const device = await native({ threads: 5, cache });
    const [kernel, out] = [compiled(device, code), device.runtime.alloc(int32, points)];
    device.runtime.write(out, new Int32Array(points));
    // Each amount of work takes another number of threads.
    const launches = [1, 4e4, 1e9, 6e4].map((work) => launchOf(kernel, out, { grid: [points], locals: [200], work }));
    for (let round = 0; round < 200; round++) {
      device.runtime.run(launches);
      if (round % 50 === 0) await new Promise((wake) => setTimeout(wake, 5));
    }
    expect(await device.runtime.read(out)).toEqual(Int32Array.from({ length: points }, (_, point) => 800 * point));
  });

  test("a worker thread can use a device, and end", async () => {
    const { path, output } = rampScript({ cache });
    const worker = new Worker(path, { stdout: true, execArgv: [] });
    expect(await Promise.all([text(worker.stdout), once(worker, "exit")])).toEqual([output, [0]]);
  });

  test("memory is reused, refused past the machine's, and never used once freed", async () => {
    const { runtime } = await native({ cache });
    const held = [];
    // Nothing is written, so no page is touched.
    expect(() => {
      for (;;) held.push(runtime.alloc(dtypes.float64, 2 ** 27));
    }).toThrow(/^native: out of memory: no room for 1024 MiB/);
    for (const buffer of held) runtime.free(buffer);
    const buffer = runtime.alloc(dtypes.float64, 2 ** 27);
    expect(() => runtime.write(buffer, new Float64Array(3))).toThrow("cannot write Float64Array(3) to a buffer of");
    runtime.free(buffer);
    await expect(runtime.read(buffer)).rejects.toThrow("native: this buffer was freed");
    expect(() => runtime.alloc(dtypes.int8, 2 ** 31)).toThrow("a buffer holds from 1 to 2147483647 elements");
  });
});
