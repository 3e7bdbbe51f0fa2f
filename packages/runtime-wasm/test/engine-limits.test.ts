import { DeviceError } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { expect, test } from "vitest";
import { declare, int, named, program, runOn, write } from "../../codegen/test/programs.js";

const counting = (count) =>
  program({ out: dtypes.int32 }, [
    ...Array.from({ length: count }, (_, i) => declare(`x${i}`, int(i))),
    write("out", int(0), named(`x${count - 1}`)),
  ]);

test("a program past the engine's 50,000 locals is refused, and the device goes on", async () => {
  const device = await wasm({ threads: 1 });
  const run = () => runOn(device, counting(50_001), [1]);
  expect(run).toThrow(DeviceError);
  expect(run).toThrow(/cannot compile .*local/);
  expect(await runOn(device, counting(3), [1])).toEqual([Int32Array.of(2)]);
});
