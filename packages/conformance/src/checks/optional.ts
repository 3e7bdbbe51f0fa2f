// The parts of a back end that it may leave out: most of a runtime's methods, and printing.
import { type Device, type Launch, type Runtime, type Statement, type Target, verifyTarget } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { named, read, when, write } from "../build/statements.js";
import type { Case, Check } from "../case.js";
import { jobOf, writtenCase } from "../cases/written.js";
import { type Memory, readLike, runJobs } from "../job.js";
import { numbers, scripted, timesTenPlus } from "./runtime.js";

/** What a check of a method works with: a kernel that computes `to = from * 10 + n`, and the buffers `out` and `a`. */
interface Bench {
  readonly runtime: Runtime;
  readonly out: unknown;
  readonly a: unknown;
  /** A new kernel, which lasts until it is released or the check ends. */
  compile(): unknown;
  release(kernel: unknown): void;
  launch(kernel: unknown, to: unknown, from: unknown, n: number): Launch;
  read(buffer: unknown): Promise<Memory>;
}

function demand(holds: boolean, problem: string): void {
  if (!holds) throw new Error(problem);
}

const isPromise = (value: unknown): boolean => typeof Object(value).then === "function";

function refuses(call: () => unknown): boolean {
  try {
    call();
    return false;
  } catch (error) {
    if (error instanceof Error) return true;
    throw error;
  }
}

/** The checks of a runtime's optional methods. */
export function methodChecks({ renderer, runtime }: Device): Check[] {
  const { target } = renderer;
  type Script = (bench: Bench) => Promise<Memory[]>;
  function check(methods: (keyof Runtime)[], contract: string, expected: number[][], script: Script): Check {
    const job = jobOf(timesTenPlus(), target);
    const [{ program, slots, ...geometry }] = job.steps;
    const results = expected.map((values) => numbers("out", ...values));
    const scriptedCheck = scripted(
      `runtime: ${methods.join(" and ")}`,
      contract,
      job,
      results,
      async (device, [out, a]) => {
        const kernels = new Set<unknown>();
        const release = (kernel: unknown): void => void (kernels.delete(kernel) && runtime.release?.(kernel));
        try {
          return await script({
            runtime,
            out,
            a,
            compile() {
              const kernel = runtime.compile(renderer.render(program), program);
              kernels.add(kernel);
              return kernel;
            },
            release,
            launch: (kernel, to, from, n) => ({ ...geometry, kernel, buffers: [to, from], scalars: [n] }),
            read: (buffer) => readLike(device, buffer, job.memory[0]),
          });
        } finally {
          for (const kernel of kernels) release(kernel);
        }
      },
    );
    return { ...scriptedCheck, lacks: methods.find((method) => !runtime[method]) };
  }
  const once = [14, 24, 34];
  const waiting =
    (wait: (out: unknown, a: unknown) => unknown[]): Script =>
    async ({ compile, launch, read, out, a }) => {
      runtime.run([launch(compile(), out, a, 4)]);
      const waits = wait(out, a);
      demand(waits.every(isPromise), "it did not give a promise");
      await Promise.all(waits);
      return [await read(out)];
    };
  return [
    check(
      ["release"],
      "Releasing a kernel ends no other, nor a launch that has been made, and its program may be compiled again.",
      [once, [15, 25, 35], [16, 26, 36]],
      async ({ compile, release, launch, read, out, a }) => {
        const kept = compile();
        const reads = [4, 5].map((n) => {
          const kernel = compile();
          runtime.run([launch(kernel, out, a, n)]);
          release(kernel);
          return read(out);
        });
        runtime.run([launch(kept, out, a, 6)]);
        return Promise.all([...reads, read(out)]);
      },
    ),
    check(
      ["time"],
      "time runs the launches once and in order, as run does, and gives the milliseconds of each.",
      [[1456, 2456, 3456]],
      async ({ compile, launch, read, out, a }) => {
        const kernel = compile();
        const launches = [launch(kernel, out, a, 4), launch(kernel, a, out, 5), launch(kernel, out, a, 6)];
        const times = await runtime.time?.(launches);
        const isSound = times?.length === 3 && times.every((time) => Number.isFinite(time) && time >= 0);
        demand(isSound, `time gave [${times}] for three launches`);
        return [await read(out)];
      },
    ),
    check(
      ["finish"],
      "finish resolves once the work so far is done, with a buffer or without, and changes nothing.",
      [once],
      waiting((out, a) => [undefined, out, a].map((buffer) => runtime.finish?.(buffer))),
    ),
    check(
      ["confirm"],
      "confirm resolves for buffers whose work has not failed, and changes nothing.",
      [once],
      waiting((out, a) => [[out, a], []].map((buffers) => runtime.confirm?.(buffers))),
    ),
    check(
      ["wrap", "lend"],
      "A buffer that wraps what another lent is the same memory, and freeing it leaves that alone. wrap refuses what is no buffer.",
      [once, [15, 25, 35], [1, 2, 3]],
      async ({ compile, launch, read, out, a }) => {
        const refusesAll = [undefined, 7].every((own) => refuses(() => runtime.wrap?.(own, dtypes.int32, 3)));
        demand(refusesAll, "wrap took undefined or a number for the platform's buffer");
        const [to, from] = [out, a].map((buffer) => runtime.wrap?.(runtime.lend?.(buffer), dtypes.int32, 3));
        const kernel = compile();
        runtime.run([launch(kernel, to, from, 4)]);
        const first = read(out);
        runtime.run([launch(kernel, out, a, 5)]);
        const second = read(to);
        for (const buffer of [to, from]) runtime.free(buffer);
        // A pool that had taken the memory back would now give it out.
        const others = [0, 1].map(() => runtime.alloc(dtypes.int32, 3));
        for (const other of others) runtime.write(other, Int32Array.of(9, 9, 9));
        for (const other of others) runtime.free(other);
        return Promise.all([first, second, read(a)]);
      },
    ),
    check(["forTarget"], "forTarget gives a runtime that runs programs for that target.", [once], async () => {
      const other = runtime.forTarget?.({ ...target });
      if (!other) throw new Error("it gave no runtime");
      return (await runJobs({ name: "", renderer, runtime: other }, [jobOf(timesTenPlus(), target)]))[0];
    }),
    check(
      ["checkedTargetFor"],
      "checkedTargetFor gives a target that stores what the device's does, or undefined.",
      [],
      async () => {
        const checked = runtime.checkedTargetFor?.(target);
        if (checked === undefined) return [];
        verifyTarget(checked, "checkedTargetFor");
        const isAlike =
          checked.writes === target.writes && target.dtypes.every((dtype) => checked.dtypes.includes(dtype));
        demand(isAlike, "its target has other dtypes or writes");
        return [];
      },
    ),
  ];
}

// What would end a string, or begin an escape or a comment, in a likely language.
const AWKWARD = `"'\\n */ {0} $x`;

/** Print statements. `printed` gives what the device has printed since it was last called. */
export function printChecks(target: Target, printed?: () => string | Promise<string>): Check[] {
  const [i, { uint32, float32 }] = [named("i"), dtypes];
  const values = [read("a", i), UOp.const(uint32, 2 ** 32 - 1), UOp.const(uint32, 255), UOp.const(float32, -1.5)];
  const print: Statement = { kind: "print", format: `%d %u %x %.2f ${AWKWARD}`, values };
  const printingAt = (point: number, contract: string): Case =>
    writtenCase(
      {
        contract,
        outputs: { out: 2 },
        inputs: { a: [5, -6] },
        grid: { i: 2 },
        body: [when(i.eq(point), print), write("out", i, i)],
        expected: { out: [0, 1] },
      },
      target,
    );
  const lineCase = (): Case => {
    const plain = printingAt(1, "A print writes its format as C does, and then ends the line.");
    return {
      ...plain,
      async run(device) {
        await printed?.();
        const [after] = await runJobs(device, [plain.job()]);
        const [actual, expected] = [await printed?.(), `-6 4294967295 ff -1.50 ${AWKWARD}\n`].map((text) =>
          JSON.stringify(text),
        );
        demand(actual === expected, `it printed ${actual}, but should print ${expected}`);
        return after;
      },
    };
  };
  const lacks = !target.prints && "prints";
  return [
    { name: "statements: print", lacks, cases: () => [printingAt(-1, "A format is a user's text, to be escaped.")] },
    { name: "statements: printed text", lacks: lacks || (!printed && "the option printed"), cases: () => [lineCase()] },
  ];
}
