// Measures `checkBackend` by planting faults. The ordinary run takes a sample of each family, and the longer one all.
import { ConformanceError, checkBackend } from "@weft/conformance";
import { describe, expect, test, vi } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { arithmeticFaults } from "./faults/arithmetic.ts";
import { completeDevice, plant } from "./faults/back-end.ts";
import { castFaults } from "./faults/casts.ts";
import { peepholeFaults } from "./faults/peepholes.ts";
import { runtimeFaults } from "./faults/runtime.ts";
import { statementFaults } from "./faults/statements.ts";

const families = {
  arithmetic: arithmeticFaults(),
  casts: castFaults(),
  peepholes: peepholeFaults(),
  statements: statementFaults(),
  runtime: runtimeFaults(),
};
const SAMPLE = 10;

/** Runs the checks that `filter` picks, and gives their report or their error. */
async function check(device, filter) {
  const lines = [];
  const log = vi.spyOn(console, "log").mockImplementation((line) => lines.push(`${line}\n`));
  const printed = () => lines.splice(0).join("");
  return checkBackend(device, { filter, printed, runs: 10 })
    .catch((error) => error)
    .finally(() => log.mockRestore());
}

test("the back end passes until a fault is planted, and has every part", async () => {
  const filter = (name) => effort(/^(runtime|statements|workgroups|subgroups)/, /./).test(name);
  expect(await check(completeDevice(), filter)).toMatchObject({ skipped: [] });
});

describe.each(Object.entries(families))("%s", (_, faults) => {
  const stride = effort(Math.ceil(faults.length / SAMPLE), 1);

  test.each(faults.filter((_, i) => i % stride === 0).map((fault) => [fault.name, fault]))("%s", async (_, fault) => {
    let outcome = await check(plant(fault), (name) => fault.likely.test(name));
    if (!(outcome instanceof Error)) outcome = await check(plant(fault), (name) => !fault.likely.test(name));
    expect(outcome).toBeInstanceOf(ConformanceError);
    // A fault that makes an ill-formed program would be caught by anything, and measures nothing.
    if (!fault.runtime) expect(outcome.cause?.name ?? "", outcome.message).toMatch(/^(|Error|DeviceError)$/);
  });
});
