// Everything else is tested in Chromium, by tools/device-tests.
import { DeviceError } from "@weft/codegen";
import { webgl } from "@weft/runtime-webgl";
import { expect, test } from "vitest";

test("in Node the error says that the device needs a browser", async () => {
  const error = await webgl().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DeviceError);
  expect(error.message).toMatch(/^webgl: this device needs a browser/);
});
