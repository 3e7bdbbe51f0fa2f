// Checks that a program which has disposed of all its tensors holds no memory.
import { stats } from "@weft/tensor";

const COLLECTIONS = 8;

const heldBy = ({ devices }) => Math.max(...devices.map((device) => stats(device).liveBytes));

/** Resolves in a later task, once the platform has reported collected objects and unhandled rejections. */
export const nextTask = () => new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(resolve));

/** Complains if memory is still held. Only the collector frees what a tape or a jitted function holds. */
export function checkDisposed(history) {
  if (/requiresGrad|jit\(/.test(history.transcript) || heldBy(history) === 0) return;
  history.complain(`leaves ${heldBy(history)} bytes in use`);
}

/** Whether a program has left memory to the collector. */
export const awaitsCollector = (history) => heldBy(history) > 0;

/** Complains of each program whose memory `collect`, a full garbage collection, does not bring back. */
export async function checkCollected(histories, collect) {
  for (let i = 0; i < COLLECTIONS && histories.some(awaitsCollector); i++) {
    collect();
    await new Promise((resolve) => setTimeout(resolve));
  }
  for (const history of histories.filter(awaitsCollector)) {
    history.complain(`leaves ${heldBy(history)} bytes in use, even after garbage collection`);
  }
}
