// Threefry-2x32 with 20 rounds, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011). It needs only
// 32-bit adds, shifts and xors, so every device gives the same bits.
import type { Tensor } from "../tensor.js";
import { alu } from "./nodes.js";

/** Two uint32 words, each a tensor of one shape or of no dimensions. */
export type Words = readonly [Tensor, Tensor];

const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];
const PARITY = 0x1bd11bda;

/** The random words for a counter under a key. */
export function threefry(key: Words, counter: Words): Words {
  const keys = [...key, alu("XOR", alu("XOR", key[0], key[1]), PARITY)];
  let [a, b] = [alu("ADD", counter[0], keys[0]), alu("ADD", counter[1], keys[1])];
  for (let round = 1; round <= 20; round++) {
    const turn = ROTATIONS[(round - 1) % 8];
    a = alu("ADD", a, b);
    b = alu("XOR", alu("OR", alu("SHL", b, turn), alu("SHR", b, 32 - turn)), a);
    if (round % 4 !== 0) continue;
    const injection = round / 4;
    a = alu("ADD", a, keys[injection % 3]);
    b = alu("ADD", b, alu("ADD", keys[(injection + 1) % 3], injection));
  }
  return [a, b];
}
