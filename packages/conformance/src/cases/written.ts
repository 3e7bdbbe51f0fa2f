// A case from a program that is written out by hand, with the results that it should give.
import { type Program, type Statement, type Target, verifyProgram } from "@weft/codegen";
import { lowerCollectives } from "@weft/codegen/internal";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { type Case, type Check, compare, type Mismatch, once } from "../case.js";
import { type Job, memoryOf, UNWRITTEN, valuesOf } from "../job.js";
import { inTexels } from "./texels.js";

/** Values by the name of their buffer. */
export type Values = Readonly<Record<string, readonly Scalar[]>>;

/** A program with its launch. Whatever `types` does not name is int32. */
export interface Sketch {
  readonly subject?: string;
  readonly contract?: string;
  readonly types?: Readonly<Record<string, DType>>;
  /** The buffers that it writes: the length of each, or what it holds at first. */
  readonly outputs: Readonly<Record<string, number | readonly Scalar[]>>;
  readonly inputs?: Values;
  readonly scalars?: Readonly<Record<string, Scalar>>;
  readonly locals?: Readonly<Record<string, number>>;
  readonly grid?: Readonly<Record<string, number>>;
  /** The locals and grid axes whose sizes only the launch gives. */
  readonly open?: readonly string[];
  readonly atomic?: readonly string[];
  readonly threads?: number;
  readonly body: readonly Statement[];
}

/** A sketch with what its outputs should hold or, where that depends on the device, a judge of them. */
export interface Written extends Sketch {
  readonly expected: Values | ((results: Values) => Mismatch | undefined);
}

function unverifiedJobOf(plain: Sketch, target: Target): Job {
  const sketch = target.texels ? inTexels(plain) : plain;
  const { types = {}, outputs, inputs = {}, scalars = {}, locals = {}, grid = {}, open, atomic, threads } = sketch;
  const declared = (name: string) => ({
    name,
    dtype: types[name] ?? dtypes.int32,
    ...(atomic?.includes(name) && { atomic: true }),
  });
  const fixed = (name: string, size: number): number | undefined => (open?.includes(name) ? undefined : size);
  const memory = Object.entries({ ...outputs, ...inputs }).map(([name, values]) =>
    memoryOf(name, declared(name).dtype, typeof values === "number" ? Array(values).fill(UNWRITTEN) : values),
  );
  const given: Program = {
    name: "example",
    buffers: memory.map(({ name }) => ({ ...declared(name), written: name in outputs })),
    scalars: Object.keys(scalars).map(declared),
    locals: Object.entries(locals).map(([name, length]) => ({ ...declared(name), length: fixed(name, length) })),
    grid: Object.entries(grid).map(([name, extent]) => ({ ...declared(name), extent: fixed(name, extent) })),
    threads,
    body: sketch.body,
  };
  const program = threads ? lowerCollectives(given, target) : given;
  const step = {
    program,
    slots: memory.map((_, slot) => slot),
    scalars: program.scalars.map(({ name, dtype }) => convert(dtype, scalars[name])),
    locals: program.locals.map(({ name, length }) => length ?? locals[name]),
    grid: Object.values(grid),
    work: 8 * Object.values(grid).reduce((product, extent) => product * extent, 1),
  };
  return { memory, steps: [step] };
}

/** The one launch that a sketch describes, with the ids and collectives that the target lacks replaced. */
export function jobOf(sketch: Sketch, target: Target): Job {
  const job = unverifiedJobOf(sketch, target);
  verifyProgram(job.steps[0].program, target);
  return job;
}

/** Whether the target has room for a sketch's locals, and for those that its collectives take. */
function fits(sketch: Sketch, target: Target): boolean {
  if (!sketch.threads && !sketch.locals) return true;
  const [{ program, locals }] = unverifiedJobOf(sketch, target).steps;
  return program.locals.reduce((sum, { dtype }, i) => sum + (locals[i] * dtype.bits) / 8, 0) <= target.maxLocalBytes;
}

/** The case for a written program. */
export function writtenCase(written: Written, target: Target): Case {
  const { subject, contract, expected } = written;
  return {
    subject,
    contract,
    job: once(() => jobOf(written, target)),
    judge(after) {
      const results = Object.fromEntries(after.map((memory) => [memory.name, valuesOf(memory)]));
      if (typeof expected === "function") return expected(results);
      return after
        .map(({ name, dtype }) =>
          compare(name, results[name], expected[name]?.map((value) => convert(dtype, value)) ?? []),
        )
        .find(Boolean);
    },
  };
}

/** A check of written programs, which are made only if it runs. It leaves out those whose locals do not fit. */
export const writtenCheck = (
  name: string,
  make: () => Written | readonly Written[],
  lacks?: string | false,
): Check => ({
  name,
  lacks,
  cases: (target) =>
    [make()]
      .flat()
      .filter((written) => fits(written, target))
      .map((written) => writtenCase(written, target)),
});
