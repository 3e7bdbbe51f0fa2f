/** Uniform numbers from 0 up to 1, by SplitMix64. Every safe integer is a seed of its own. */
export function randomNumbers(seed: number): () => number {
  const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
  let state = BigInt(seed);
  return () => {
    state = wrap(state + 0x9e3779b97f4a7c15n);
    let mixed = wrap((state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = wrap((mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return Number((mixed ^ (mixed >> 31n)) >> 11n) / 2 ** 53;
  };
}
