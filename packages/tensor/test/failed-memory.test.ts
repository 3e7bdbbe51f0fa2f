// A failure that nobody reads must not keep memory for good.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { outOfMemory, runPending, strictDevice } from "./history/devices.ts";
import { awaitsCollector, checkCollected } from "./history/leaks.ts";

setFlagsFromString("--expose-gc");

test("a cached plan keeps no failed step alive through the error of its check", async () => {
  const { device } = strictDevice(await wasm({ threads: 1 }), expect.unreachable);
  const of = (values) => tensor(values, { device });
  const badSum = () =>
    of([0, 3])
      .gather(0, of([1, 2]).to("int32"))
      .sum();
  async function program() {
    const [copy, product] = jit(() => {
      const x = of([1, 2, 3]).clone().copy_(badSum());
      return [x, x.mul(outOfMemory(device))];
    })();
    const other = copy.clone().copy_(badSum());
    runPending(device);
    // The test runner would keep the errors themselves.
    const names = await Promise.all([other, product].map((x) => x.data().catch(({ name }) => name)));
    expect(names).toEqual(["IndexError", "DeviceError"]);
  }
  await program();
  const history = { devices: [device], complain: expect.unreachable };
  expect(awaitsCollector(history)).toBe(true);
  await checkCollected([history], runInNewContext("gc"));
  expect(stats(device).liveBytes).toBe(0);
});
