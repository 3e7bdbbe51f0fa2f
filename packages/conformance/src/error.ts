// A failure as its reader needs it: what is wrong, the contract, the program, its source, and both results.
import { type Device, type Program, printProgram } from "@weft/codegen";
import type { Scalar } from "@weft/dtype";
import { print } from "@weft/uop";
import { show } from "./case.js";
import { type Job, valuesOf } from "./job.js";
import type { Failure } from "./search.js";

type Details = Pick<ConformanceError, "check" | "program" | "source" | "expected" | "actual">;

/** A back end failed a check. If it threw, that error is the `cause`. */
export class ConformanceError extends Error {
  override readonly name = "ConformanceError";
  /** The name of the check. */
  declare readonly check: string;
  /** The smallest program that was found to fail, or the last of several. A check of a runtime alone has none. */
  declare readonly program?: Program;
  /** What the renderer made of that program, if it made text. */
  declare readonly source?: string;
  /** The right results, unless the back end threw. */
  declare readonly expected?: readonly Scalar[];
  /** The back end's results. */
  declare readonly actual?: readonly Scalar[];

  /** @internal */
  constructor(message: string, details: Details, options?: ErrorOptions) {
    super(message, options);
    // Test runners print an error's enumerable fields, which the message has already.
    for (const [key, value] of Object.entries(details)) Object.defineProperty(this, key, { value });
  }
}

const VALUES_SHOWN = 12;

/** The values about a position. */
function excerpt(values: readonly Scalar[], position = 0): string {
  const start = position - (position % VALUES_SHOWN);
  const shown = values.slice(start, start + VALUES_SHOWN).map(show);
  const rest = values.length - start - shown.length;
  return `[${[start > 0 ? `(${start} before)` : [], shown, rest > 0 ? `(${rest} more)` : []].flat().join(", ")}]`;
}

/** What failed the check will throw again here, and is reported once. Any other error is added to `others`. */
function unlessItThrows<T>(make: () => T, { error: reported }: Failure, others: Set<string>): T | undefined {
  try {
    return make();
  } catch (error) {
    if (String(error) !== String(reported)) others.add(String(error));
    return undefined;
  }
}

function launchLines({ memory, steps }: Job): string[] {
  const launches = steps.flatMap(({ program, scalars, grid, locals }) => {
    const named = (list: readonly { name: string }[], values: readonly Scalar[], sign: string): string[] =>
      list.map(({ name }, i) => `${name} ${sign} ${show(values[i])}`);
    const numbers = [
      ...named(program.grid, grid, "<"),
      ...named(program.scalars, scalars, "="),
      ...named(program.locals, locals, "has length"),
    ];
    return numbers.length > 0 ? [numbers.join(", ")] : [];
  });
  return [...memory.map((each) => `${each.name} = ${excerpt(valuesOf(each))}`), ...launches];
}

const section = (title: string, text: string | undefined): string | undefined =>
  text && `${title}:\n${text.trimEnd().replace(/^(?=.)/gm, "  ")}`;

/** The error that reports a failure of the named check. */
export function errorFor({ name, renderer }: Device, check: string, failure: Failure): ConformanceError {
  const { failed, mismatch, error, remark, trail = [] } = failure;
  const { subject } = [...trail, failed].findLast((each) => each.subject) ?? {};
  const { outputs } = [...trail, failed].findLast((each) => each.outputs) ?? {};
  const others = new Set<string>();
  const job = unlessItThrows(() => failed.job(), failure, others);
  const programs = [...new Set(job?.steps.map(({ program }) => program))];
  const sources = programs.map((program) => unlessItThrows(() => renderer.render(program).source, failure, others));
  const listings = programs.map(printProgram);
  const thrown = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  const paragraphs = [
    [
      `${name} fails the check "${check}"${subject ? `, at ${subject}` : ""}.`,
      mismatch?.problem ?? `${job ? "It" : "Lowering for it"} threw ${thrown.trimEnd()}`,
      failed.contract,
      remark,
    ]
      .filter(Boolean)
      .join("\n"),
    section("Writing this report threw", [...others].join("\n")),
    section("Lowered from", outputs?.map((output) => print(output)).join("\n")),
    section("Program", listings.join("\n")),
    section("Source", sources.filter((source, i) => source && source !== listings[i]).join("\n")),
    section("Given", job && launchLines(job).join("\n")),
    mismatch &&
      `Expected: ${excerpt(mismatch.expected, mismatch.position)}\nActual:   ${excerpt(mismatch.actual, mismatch.position)}`,
  ];
  return new ConformanceError(
    paragraphs.filter(Boolean).join("\n\n"),
    { check, program: programs.at(-1), source: sources.at(-1), expected: mismatch?.expected, actual: mismatch?.actual },
    mismatch ? undefined : { cause: error },
  );
}
