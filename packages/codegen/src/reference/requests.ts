// What it costs when the threads of a subgroup load or store together.

/** The threads of a subgroup, as on most GPUs. */
export const SUBGROUP = 32;
const TRANSACTION_BYTES = 32;
const BANKS = 32;
const BANK_BYTES = 4;

/** A cost, beside the least that it could be if each request's bytes lay side by side. */
export interface MemoryCounts {
  readonly actual: number;
  readonly least: number;
}

/** One load or store by one subgroup. */
export interface Request {
  /** How many like it there are. */
  readonly weight: number;
  /** How many bytes each thread takes, and where each lane that takes part begins. */
  readonly bytes: number;
  readonly starts: Map<number, number>;
}

/** The aligned units of memory that some accesses touch. */
function unitsOf(starts: Iterable<number>, bytes: number, unit: number): Set<number> {
  const units = new Set<number>();
  for (const start of starts) {
    for (let each = Math.floor(start / unit); each * unit < start + bytes; each++) units.add(each);
  }
  return units;
}

/** The transactions of a request to a buffer. */
export function transactions({ starts, bytes }: Request): MemoryCounts {
  return {
    actual: unitsOf(starts.values(), bytes, TRANSACTION_BYTES).size,
    least: Math.ceil((new Set(starts.values()).size * bytes) / TRANSACTION_BYTES),
  };
}

/** The passes of a request to workgroup memory. A bank gives one word a pass, and vectors go a few threads at a time. */
export function bankPasses({ starts, bytes }: Request): MemoryCounts {
  const together = (BANKS * BANK_BYTES) / Math.max(bytes, BANK_BYTES);
  const batches: number[][] = [];
  for (const [lane, start] of starts) {
    const batch = Math.floor(lane / together);
    batches[batch] ??= [];
    batches[batch].push(start);
  }
  const passes = batches.filter(Boolean).map((batch) => {
    const words = new Array<number>(BANKS).fill(0);
    for (const word of unitsOf(batch, bytes, BANK_BYTES)) words[word & (BANKS - 1)]++;
    return Math.max(...words);
  });
  return { actual: passes.reduce((sum, each) => sum + each, 0), least: passes.length };
}
