// What only a whole process shows: that it neither crashes nor hangs.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, inject, test } from "vitest";

function node(args, env = {}) {
  const options = { cwd: new URL("..", import.meta.url), env: { ...process.env, ...env }, encoding: "utf8" };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { ...options, timeout: 300_000 });
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

function run(code, { flags = [], env = {} } = {}) {
  const imports = `import { webgpu } from "@weft/runtime-webgpu"; import { tensor } from "@weft/tensor";`;
  return node([...flags, "--input-type=module", "--eval", imports + code], env);
}

test("a process outlives a collection, takes shared memory, and ends by itself with work pending", () => {
  const code = `
    const device = await webgpu();
    for (let i = 0; i < 3; i++) await gc({ type: "major", execution: "async" });
    const x = tensor([1, 2], { device });
    const memory = device.runtime.alloc(x.dtype, 2);
    device.runtime.write(memory, new Float32Array(new SharedArrayBuffer(8)).fill(4));
    console.log(await x.sum().item(), ...(await device.runtime.read(memory)));
    x.exp().realize();`;
  expect(run(code, { flags: ["--expose-gc"] })).toBe("3 4 4");
});

test("without the webgpu package the error says to install it", () => {
  const hook = `export const resolve = (name, context, next) => next(name === "webgpu" ? "./missing.js" : name, context);`;
  const code = `
    (await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await webgpu().catch(({ name, message }) => console.log(name, message));`;
  expect(run(code)).toMatch(/^DeviceError .*npm install webgpu/);
});

const STEPS = inject("settings").isFull ? 20 : 2;

test(`the MNIST example's first ${STEPS} losses match Wasm's`, () => {
  const main = fileURLToPath(new URL("../../../examples/mnist/dist/main.js", import.meta.url));
  const [gpu, cpu] = ["webgpu", "wasm"].map((device) => node([main, "--device", device, "--steps", String(STEPS)]));
  expect(gpu).toMatch(/^device: webgpu \(.+\)$/m);
  const [got, wanted] = [gpu, cpu].map((text) => [...text.matchAll(/loss (\S+)/g)].map(([, loss]) => Number(loss)));
  expect([wanted.length, wanted.at(-1) < wanted[0]]).toEqual([STEPS, true]);
  expect(got).toEqual(wanted.map((loss) => expect.closeTo(loss, 3)));
});
