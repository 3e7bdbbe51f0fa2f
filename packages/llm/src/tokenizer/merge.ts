// Byte-pair merging, for both kinds of vocabulary. A heap keeps it at n log n, however long the word.

/** Two neighbouring symbols, which together reach from `start` to `end`. */
interface Pair {
  readonly rank: number;
  readonly start: number;
  readonly end: number;
}

const precedes = (a: Pair, b: Pair): boolean => a.rank < b.rank || (a.rank === b.rank && a.start < b.start);

function push(heap: Pair[], pair: Pair): void {
  let i = heap.length;
  for (; i > 0 && precedes(pair, heap[(i - 1) >> 1]); i = (i - 1) >> 1) heap[i] = heap[(i - 1) >> 1];
  heap[i] = pair;
}

function pop(heap: Pair[]): Pair | undefined {
  const first = heap[0];
  const last = heap.pop();
  if (!last || heap.length === 0) return last;
  let i = 0;
  for (let child = 1; child < heap.length; child = 2 * i + 1) {
    if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
    if (!precedes(heap[child], last)) break;
    heap[i] = heap[child];
    i = child;
  }
  heap[i] = last;
  return first;
}

/** How early the two symbols that meet at `middle` merge, or undefined if they do not. */
export type RankOf = (word: string, start: number, middle: number, end: number) => number | undefined;

/** Ranks pairs by their place in a list of merges. */
export function rankByMerges(merges: readonly string[]): RankOf {
  const ranks = new Map<string, number>();
  // Backwards, so that a pair that is listed twice keeps its first place.
  for (let i = merges.length - 1; i >= 0; i--) ranks.set(merges[i], i);
  return (word, start, middle, end) => ranks.get(`${word.slice(start, middle)} ${word.slice(middle, end)}`);
}

const MERGED = -1;

/** Starts from the word's characters, and merges the pair of least rank, the leftmost of equals, until none is left. */
export function merge(word: string, rankOf: RankOf): string[] {
  // A symbol is known by where it starts. These hold where the next one starts, and the one before.
  const next = new Array<number>(word.length + 1).fill(MERGED);
  const previous = new Array<number>(word.length + 1).fill(MERGED);
  const heap: Pair[] = [];

  function offer(start: number): void {
    if (start === MERGED || next[start] === word.length) return;
    const end = next[next[start]];
    const rank = rankOf(word, start, next[start], end);
    if (rank !== undefined) push(heap, { rank, start, end });
  }

  for (let start = 0; start < word.length; start = next[start]) {
    next[start] = start + ((word.codePointAt(start) ?? 0) > 0xffff ? 2 : 1);
    previous[next[start]] = start;
    offer(previous[start]);
  }
  for (let pair = pop(heap); pair; pair = pop(heap)) {
    const { start, end } = pair;
    const middle = next[start];
    if (middle === MERGED || next[middle] !== end) continue;
    next[start] = end;
    next[middle] = MERGED;
    previous[end] = start;
    offer(previous[start]);
    offer(start);
  }
  const symbols: string[] = [];
  for (let start = 0; start < word.length; start = next[start]) symbols.push(word.slice(start, next[start]));
  return symbols;
}
