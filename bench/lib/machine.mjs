import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** Validates a module whose one function is f32x4.relaxed_madd of its three parameters. */
export function hasRelaxedSimd() {
  const v128 = 0x7b;
  const sized = (bytes) => [bytes.length, ...bytes];
  return WebAssembly.validate(
    Uint8Array.of(
      0,
      0x61,
      0x73,
      0x6d,
      1,
      0,
      0,
      0,
      1,
      ...sized([1, 0x60, 3, v128, v128, v128, 1, v128]),
      3,
      ...sized([1, 0]),
      10,
      ...sized([1, ...sized([0, 0x20, 0, 0x20, 1, 0x20, 2, 0xfd, 0x85, 2, 0x0b])]),
    ),
  );
}

/** How many cores are busy while this process sleeps. Timings are only good near 0. */
export async function otherLoad(ms = 250) {
  const busyMs = () => cpus().reduce((n, { times: t }) => n + t.user + t.nice + t.sys + t.irq, 0);
  const before = busyMs();
  await sleep(ms);
  return (busyMs() - before) / ms;
}
