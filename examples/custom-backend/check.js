// Holds the back end to all that its target declares.
import { checkBackend } from "@weft/conformance";
import { python } from "./dist/python.js";

const device = await python();
try {
  const { skipped } = await checkBackend(device);
  console.log(`python conforms. It declares no ${[...new Set(skipped.map(({ lacks }) => lacks))].join(", ")}.`);
} finally {
  device.destroy();
}
