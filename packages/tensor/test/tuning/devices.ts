// Devices whose speed a test decides, so that no test depends on the machine's.
import { tensor } from "@weft/tensor";
import { vi } from "vitest";

/** Small whole numbers, so that every order of summing gives the same result. */
export const filled = (device, shape) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * 8 + (i >> 5)) % 11) - 5),
    { shape, device },
  );

/** A device with some of its runtime's methods replaced. */
export function wrapped({ name, renderer, runtime }, replace) {
  const methods = ["alloc", "free", "write", "read", "compile", "run"].map((key) => [key, runtime[key].bind(runtime)]);
  const inner = Object.fromEntries(methods);
  return { name, renderer, runtime: { maxBufferBytes: runtime.maxBufferBytes, ...inner, ...replace(inner) } };
}

/**
 * A device on whose clock a launch takes `msOf(program)`, and nothing else takes any time. `ran` lists the programs that
 * it has launched, and a program that `isBroken` does nothing.
 */
export function clocked(device, msOf, isBroken = () => false) {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const ran = [];
  const own = wrapped(device, (inner) => ({
    compile: (code, program) => ({ program, handle: inner.compile(code, program), ms: msOf(program) }),
    run(launches) {
      for (const { kernel, ...launch } of launches) {
        now += kernel.ms;
        ran.push(kernel.program);
        if (!isBroken(kernel.program)) inner.run([{ ...launch, kernel: kernel.handle }]);
      }
    },
  }));
  return { ...own, ran };
}

/** How many accumulators a program has: the size of its register tile. */
export const accumulators = ({ body }) =>
  body.reduce((count, each) => count + (each.body ? accumulators(each) : Number(each.mutable ?? 0)), 0);

/** A speed at which the smallest tile is best. */
export const smallIsQuick = (program) => 20 + 10 * accumulators(program);
