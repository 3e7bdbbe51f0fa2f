// Gets the garbage collector to find dropped tensors. It sees only their small handles, so it has to be told of the
// memory behind them; and it reports what it found in a task of its own, which a loop of awaited reads never yields to.
// Timers and painting wait for such a yield too.
import { nextTask } from "@weft/runtime/internal";
import { letTimersRun } from "./event-loop.js";

// Above the size from which allocators map fresh pages, so that ballast is never touched and takes no real memory.
const BALLAST_BYTES = 33 * 2 ** 20;
const HANDLES_BETWEEN_YIELDS = 1024;
const BYTES_BETWEEN_YIELDS = 4 * 2 ** 20;
const MILLISECONDS_BETWEEN_TIMERS = 25;
// A collection is forced once devices hold this much more than after the last, or a third more if that is greater.
const GROWTH_BYTES = 144 * 2 ** 20;
// The program runs beside it, until it has grown by this many times as much.
const GROWTH_BEFORE_WAITING = 1.4;
// A forced collection holds at most so much ballast, and gives up on an engine that has not answered after so many tasks.
const FORCING_BALLAST = 16;
const FORCING_TASKS = 4096;

/** Calls back when an object has been collected. It is the only registry, since each reports in a task of its own. */
export const finalizers = /* @__PURE__ */ new FinalizationRegistry<() => void>((finalize) => finalize());

/** How many collections have been forced. */
export const collections = { begun: 0, ended: 0 };

// Engines count array buffers as pressure. There is one here for each BALLAST_BYTES that devices hold.
const ballast: ArrayBuffer[] = [];
// Oldest first. The first is older than every tensor or has outlived two collections, so whatever collects it is thorough.
const sentinels = [{}, {}, {}];
let held = 0;
let leastHeld = 0;
let bytesCollected = 0;
let bytesSinceYield = 0;
let handlesSinceYield = 0;
let timersRanAt: number | undefined;
let yielding: Promise<void> | undefined;
let collecting: Promise<void> | undefined;
let thorough: Promise<void> | undefined;

/**
 * Notes that devices took on `bytes` in one more buffer, or gave one back if that is negative. A program that frees as
 * much as it takes need not yield for the collector, but what only the collector found says nothing of the kind.
 */
export function noteHeld(bytes: number, wasCollected = false): void {
  held += bytes;
  if (wasCollected) bytesCollected -= bytes;
  else {
    bytesSinceYield += bytes;
    handlesSinceYield += Math.sign(bytes);
  }
}

/** Adds to some ballast, or drops it all if the engine has no room for more. */
function addBallast(list: ArrayBuffer[]): void {
  try {
    list.push(new ArrayBuffer(BALLAST_BYTES));
  } catch (error) {
    // SpiderMonkey throws a string.
    if (!(error instanceof RangeError) && error !== "out of memory") throw error;
    list.length = 0;
  }
}

function dropSentinel(finalize: () => void): void {
  finalizers.register(sentinels[0], finalize);
  sentinels.shift();
  sentinels.push({});
}

/** No engine has a call for this, so it piles up pressure until an old object is reported. */
async function forceCollection(): Promise<void> {
  const takenBefore = held + bytesCollected;
  collections.begun++;
  let isReported = false;
  dropSentinel(() => {
    isReported = true;
  });
  // Each is kept for a while, since a collection of the young objects alone would otherwise relieve the pressure.
  const pressure: ArrayBuffer[] = [];
  for (let task = 0; task < FORCING_TASKS && !isReported; task++) {
    addBallast(pressure);
    if (pressure.length > FORCING_BALLAST) pressure.shift();
    await nextTask();
  }
  // What the program took meanwhile may be garbage too, and counts as growth.
  leastHeld = Math.max(0, Math.min(held, takenBefore - bytesCollected));
  collections.ended++;
  collecting = undefined;
}

/** Forces a collection, or joins the one that is being forced. */
function collect(): Promise<void> {
  collecting ??= forceCollection();
  return collecting;
}

/** Resolves when every tensor that was dropped before the call has given its memory back. It never rejects. */
export function collectGarbage(): Promise<void> {
  thorough ??= Promise.resolve(collecting).then(() => {
    thorough = undefined;
    // The engine may have begun the first by itself, and have marked a tensor before that was dropped.
    return collect().then(collect);
  });
  return thorough;
}

async function catchUp(areTimersDue: boolean): Promise<void> {
  leastHeld = Math.min(leastHeld, held);
  const wanted = Math.floor(held / BALLAST_BYTES);
  for (let count = ballast.length; count < wanted; count++) addBallast(ballast);
  ballast.length = Math.min(ballast.length, wanted);
  const growth = (held - leastHeld) / Math.max(GROWTH_BYTES, leastHeld / 3);
  if (collecting && growth > GROWTH_BEFORE_WAITING) await collecting;
  else if (growth > 1) void collect();
  await (areTimersDue ? letTimersRun() : nextTask());
  if (areTimersDue) timersRanAt = Date.now();
  yielding = undefined;
}

/**
 * Lets the collector, timers and painting catch up, if enough was allocated and not freed, or enough time has passed,
 * since they last could. Usually returns nothing.
 */
export function yieldToCollector(): Promise<void> | undefined {
  // Loops that run side by side all wait for one yield, or the last of them would keep its task from running.
  if (yielding) return yielding;
  const now = Date.now();
  // One read is no loop, and the first yield of a process is slow.
  timersRanAt ??= now;
  const areTimersDue = Math.abs(now - timersRanAt) >= MILLISECONDS_BETWEEN_TIMERS;
  const hasGrown = bytesSinceYield >= BYTES_BETWEEN_YIELDS || handlesSinceYield >= HANDLES_BETWEEN_YIELDS;
  if (areTimersDue || hasGrown) {
    bytesSinceYield = 0;
    handlesSinceYield = 0;
    yielding = catchUp(areTimersDue);
  }
  return yielding;
}
