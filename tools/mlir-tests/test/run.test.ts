// Enough of the long run to keep it working.
import { reference } from "@weft/codegen";
import { expect, test, vi } from "vitest";
import { runEveryPrimitive } from "../support/programs.ts";
import { simulator, simulatorTools } from "../support/simulator.ts";
import { describeWith } from "../support/tools.ts";

describeWith(simulatorTools, "running rendered MLIR", () => {
  test.each([1, 2])("every primitive gives what the reference gives, in clusters of %i", async (cluster) => {
    const device = simulator({ cluster });
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const wanted = await runEveryPrimitive(reference({ renderer: device.renderer }));
    expect(await runEveryPrimitive(device)).toEqual(wanted);
    expect(log.mock.calls.flat()).toEqual(Array(2).fill('"é\\ 5% of 5.00'));
    log.mockRestore();
  });
});
