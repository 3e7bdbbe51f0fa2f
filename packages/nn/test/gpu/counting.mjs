// A device that plans as WebGPU does and computes nothing, for counting what a GPU would pay at any size.
import { countLaunch } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { arrayTypeOf } from "../../../dtype/dist/index.js";

/** The device, and `countsOf(work)`, which gives the counts of each launch that the work makes. */
export function countingDevice(options) {
  let launches = [];
  const alloc = (dtype, length) => ({ dtype, length });
  const runtime = {
    maxBufferBytes: 2 ** 31,
    alloc,
    wrap: (_, dtype, length) => alloc(dtype, length),
    free() {},
    write() {},
    read: async ({ dtype, length }) => new (arrayTypeOf(dtype))(length),
    compile: (_, program) => program,
    run: (given) => launches.push(...given.map((launch) => ({ ...launch, grid: [...launch.grid] }))),
  };
  async function countsOf(work) {
    launches = [];
    await work();
    return launches.map(summaryOf);
  }
  return { device: { name: "counting", renderer: wgslRenderer(options), runtime }, countsOf };
}

const ratioOf = ({ actual, least }) => (least > 0 ? actual / least : 1);
const mostBy = (list, sizeOf) => list.reduce((best, each) => (sizeOf(each) > sizeOf(best) ? each : best));

/** `reads` and `writes` are for the buffer with the most traffic, as multiples of the least. So is `banks`. */
function summaryOf(launch) {
  const { threads, serialPath, reads, writes, banks } = countLaunch(launch);
  const [read, written] = [reads, writes].map((each) => mostBy(each, ({ least }) => least));
  return {
    name: launch.kernel.name,
    threads,
    serialPath,
    traffic: read.least + written.least,
    reads: ratioOf(read),
    writes: ratioOf(written),
    banks: ratioOf(banks),
  };
}

// A GPU's thread takes a few milliseconds over this many operations.
const LONGEST_PATH = 2 ** 18;

/**
 * The bounds that some launches break. The one with the most operations must have enough `threads`. Any with a quarter of
 * the most traffic must read within twice the least transactions, and make at most `banks` times the least passes.
 */
export function faultsIn(counts, { threads = 8192, banks = 2 } = {}) {
  const heaviest = mostBy(counts, (each) => each.threads * each.serialPath);
  const most = Math.max(...counts.map(({ traffic }) => traffic));
  return counts.filter((each) => {
    const isWasteful = 4 * each.traffic >= most && (each.reads > 2 || each.banks > banks);
    return isWasteful || each.serialPath > LONGEST_PATH || (each === heaviest && each.threads < threads);
  });
}
