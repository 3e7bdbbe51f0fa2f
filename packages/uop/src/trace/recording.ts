// What a trace holds, and the gathering of it.
import { formatArg } from "../infix.js";
import type { UOp } from "../uop.js";

/** What a stage leaves: one graph, several, text such as a kernel's source, or a program that has no text yet. */
export type StageResult = UOp | readonly UOp[] | string | { readonly program: object };

/** What one rule did in a trace. */
export interface TracedRule {
  readonly name: string;
  /** `file:line:column`, where the engine gives call stacks. */
  readonly definedAt: string | undefined;
  /** How many nodes it was tried on. */
  readonly tried: number;
  readonly fired: number;
  /** The time spent matching and running it, less that of any rules that it ran itself. */
  readonly milliseconds: number;
}

/** One firing of a rule. */
export interface TracedRewrite {
  readonly rule: TracedRule;
  readonly before: UOp;
  readonly after: UOp;
  /** The graph that was being rewritten, as it was given. */
  readonly root: UOp;
  /** Numbers the rewriter. Applying its earlier rewrites to `root` gives the graph that `before` was in. */
  readonly pass: number;
}

/** A step of compilation: the rewrites within it, and what it left. */
export interface TracedStage {
  readonly name: string;
  readonly detail: string | undefined;
  readonly rewrites: readonly TracedRewrite[];
  readonly graphs: readonly UOp[];
  /** What a stage leaves in place of graphs, such as a kernel's source. */
  readonly text: string | undefined;
  /** The `Program` of `@weft/codegen` that it leaves, if its renderer writes no text. */
  readonly program: object | undefined;
}

/** The stages that one thing went through, such as a tensor graph or a kernel. */
export interface TracedSection {
  readonly name: string;
  readonly stages: readonly TracedStage[];
}

/** A record of stages and rewrites. */
export interface Trace {
  readonly sections: readonly TracedSection[];
  /** Every rule that was tried, the slowest first. */
  readonly rules: readonly TracedRule[];
  /** How many rewrites came after `maxRewrites`, and so are only counted. */
  readonly dropped: number;
}

type Tally = { -readonly [Key in keyof TracedRule]: TracedRule[Key] };

/** The name of a section or a stage that nobody has named. */
const UNNAMED = "rewrites";

function formatStageDetail(detail: unknown): string {
  if (typeof detail !== "object" || detail?.constructor !== Object) return formatArg(detail);
  const fields = Object.entries(detail).filter(([, value]) => value !== undefined);
  return fields.map(([key, value]) => `${key}: ${formatArg(value)}`).join(", ");
}

const hasProgram = (result: StageResult): result is { readonly program: object } => "program" in Object(result);

/** The graphs that a stage leaves. */
export const graphsIn = (result: StageResult): UOp[] =>
  typeof result === "string" || hasProgram(result) ? [] : [result].flat();

/** A trace in the making. */
export class Recording {
  private readonly sections: { readonly name: string; readonly stages: TracedStage[] }[] = [];
  private readonly tallies = new Map<string, Tally>();
  private pending: TracedRewrite[] = [];
  private fired = 0;
  /** What the latest rewriter gave, which stands for the result of a stage that is never ended. */
  latest: UOp | undefined;

  constructor(private readonly maxRewrites: number) {}

  /** Counts one try of a rule. `key` is the same for the copies of a rule that different matchers hold. */
  attempt(key: string, rule: Pick<TracedRule, "name" | "definedAt">, milliseconds: number): Tally {
    let tally = this.tallies.get(key);
    if (!tally) {
      tally = { name: rule.name, definedAt: rule.definedAt, tried: 0, fired: 0, milliseconds: 0 };
      this.tallies.set(key, tally);
    }
    tally.tried++;
    tally.milliseconds += milliseconds;
    return tally;
  }

  rewrite(rule: Tally, change: Omit<TracedRewrite, "rule">): void {
    rule.fired++;
    this.latest = undefined;
    if (this.fired++ < this.maxRewrites) this.pending.push({ rule, ...change });
  }

  section(name: string): void {
    this.flush();
    this.sections.push({ name: String(name), stages: [] });
  }

  stage(name: string, result: StageResult, detail: unknown): void {
    if (this.sections.length === 0) this.sections.push({ name: UNNAMED, stages: [] });
    this.sections[this.sections.length - 1].stages.push({
      name: String(name),
      detail: detail === undefined ? undefined : formatStageDetail(detail),
      rewrites: this.pending,
      graphs: graphsIn(result),
      text: typeof result === "string" ? result : undefined,
      program: hasProgram(result) ? result.program : undefined,
    });
    this.pending = [];
  }

  finish(): Trace {
    this.flush();
    return {
      sections: this.sections.filter(({ stages }) => stages.length > 0),
      rules: [...this.tallies.values()].sort((a, b) => b.milliseconds - a.milliseconds),
      dropped: Math.max(0, this.fired - this.maxRewrites),
    };
  }

  private flush(): void {
    if (this.pending.length > 0) this.stage(UNNAMED, this.latest ?? [], undefined);
  }
}
