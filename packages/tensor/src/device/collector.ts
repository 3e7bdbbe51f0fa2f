// Gets the garbage collector to find dropped tensors. It sees only their small handles, so it has to be told of the
// memory behind them; and it reports what it found in a task of its own, which a loop of awaited reads never yields to.

// Above the size from which allocators map fresh pages, so that ballast is never touched and takes no real memory.
const BALLAST_BYTES = 33 * 2 ** 20;
const HANDLES_BETWEEN_YIELDS = 1024;
const BYTES_BETWEEN_YIELDS = 4 * 2 ** 20;

// Engines count array buffers as pressure. There is one here for each BALLAST_BYTES that devices hold.
const ballast: ArrayBuffer[] = [];
let held = 0;
let bytesSinceYield = 0;
let handlesSinceYield = 0;

/**
 * Notes that devices took on `bytes` in one more buffer, or gave one back if that is negative. A program that frees as
 * much as it takes need never yield, but what only the collector found says nothing of the kind.
 */
export function noteHeld(bytes: number, wasCollected = false): void {
  held += bytes;
  if (wasCollected) return;
  bytesSinceYield += bytes;
  handlesSinceYield += Math.sign(bytes);
}

/** Lets the collector catch up, if enough was allocated and not freed since it last could. Usually returns nothing. */
export function yieldToCollector(): Promise<void> | undefined {
  if (bytesSinceYield < BYTES_BETWEEN_YIELDS && handlesSinceYield < HANDLES_BETWEEN_YIELDS) return undefined;
  bytesSinceYield = 0;
  handlesSinceYield = 0;
  const wanted = Math.floor(held / BALLAST_BYTES);
  while (ballast.length < wanted) ballast.push(new ArrayBuffer(BALLAST_BYTES));
  ballast.length = wanted;
  // A message is the one kind of task that every platform runs with no minimum delay.
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}
