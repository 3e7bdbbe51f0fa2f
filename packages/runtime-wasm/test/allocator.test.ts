import fc from "fast-check";
import { expect, test } from "vitest";
import { Allocator, aligned, type Block } from "../dist/allocator.js";

const START = 128;

test("blocks are aligned, apart and best fitted, and merge again when freed", () => {
  const actions = fc.array(fc.oneof(fc.integer({ min: 1, max: 3000 }), fc.integer({ min: -50, max: -1 })), {
    maxLength: 200,
    size: "max",
  });
  const property = fc.property(actions, fc.constantFrom(64, 4096), (steps, page) => {
    const limit = 8 * 4096;
    let top = START;
    const allocator = new Allocator(START, (end) => {
      if (end > limit) return undefined;
      top = Math.ceil(end / page) * page;
      return top;
    });
    const live: Block[] = [];
    const gaps = () => {
      const sorted = live.toSorted((a, b) => a.address - b.address);
      const starts = [START, ...sorted.map(({ address, size }) => address + size)];
      return starts.map((address, i) => ({ address, size: (sorted[i]?.address ?? top) - address }));
    };
    for (const step of steps) {
      if (step < 0) {
        if (live.length > 0) allocator.free(live.splice(-step % live.length, 1)[0]);
        continue;
      }
      const before = gaps();
      const fits = before.filter(({ size }) => size >= step);
      const least = Math.min(...fits.map(({ size }) => size));
      const last = before[before.length - 1].address;
      const places = fits.filter(({ size }) => size === least).map(({ address }) => address);
      const block = allocator.allocate(step);
      expect(fits.length > 0 ? places : [last + step <= limit ? last : undefined]).toContain(block?.address);
      if (!block) continue;
      live.push(block);
      expect([block.address % 64, block.size]).toEqual([0, aligned(step)]);
      expect(gaps().every(({ size }) => size >= 0)).toBe(true);
      expect(allocator.used).toBe(live.reduce((sum, { size }) => sum + size, 0));
    }
    for (const block of live) allocator.free(block);
    expect(allocator.allocate(limit - START)?.address).toBe(START);
  });
  fc.assert(property, { seed: 1 });
});

test("a hundred thousand small holes are all reused", () => {
  let top = 0;
  const allocator = new Allocator(0, (end) => {
    top = end;
    return end;
  });
  const size = (i: number) => 64 * (1 + (i % 50));
  const blocks = Array.from({ length: 200_000 }, (_, i) => allocator.allocate(size(i)));
  const full = top;
  for (let i = 0; i < blocks.length; i += 2) allocator.free(blocks[i]);
  for (let i = blocks.length - 2; i >= 0; i -= 2) allocator.allocate(size(i));
  expect([top, allocator.used]).toEqual([full, full]);
});
