// The search for an input on which one rule is wrong.
import type { DType, Scalar } from "@weft/dtype";
import { type Rule, UOp } from "@weft/uop";
import { hashArg, isComparison, mix } from "@weft/uop/internal";
import { type Apply, applying, probing } from "./apply.js";
import { compare, type Fault, type Rewrite } from "./check.js";
import { Choices, type Random, seededRandom, shrink } from "./choices.js";
import { cornersOf, plainestOf } from "./corners.js";
import { drawValues } from "./generate/bindings.js";
import { formsOf } from "./generate/forms.js";
import { literalsOf, TIES } from "./generate/hints.js";
import { instancesOf } from "./generate/instance.js";
import { asVector } from "./generate/lanes.js";
import { LANE_COUNTS } from "./generate/signatures.js";
import { isTensorPattern, tensorInstancesOf } from "./generate/tensors.js";
import { drawModerate, drawValue } from "./generate/values.js";
import type { Settings } from "./options.js";
import { byteInputs, sweepBytes, sweepLimits } from "./sweep.js";

/** A fault, with the rewrite and the choices of values that show it, if it took values. */
interface Failure {
  readonly fault: Fault;
  readonly rewrite?: Rewrite;
  readonly values: readonly number[];
}

/** A random input on which the rule fired and was right, and the choices that make it. */
export interface Firing {
  readonly rewrite: Rewrite;
  readonly choices: readonly number[];
}

/** How many sets of values each input is tried on. A shrunken input gets more, so that the failure is not lost. */
const [TRIALS, TRIALS_IN_SHRINKING] = [8, 16];
/** How many inputs may be built for each that is wanted, and the least that a rule gets to fire on. */
const [ATTEMPTS_PER_RUN, LEAST_ATTEMPTS] = [20, 10_000];
/** For each of `runs`: how many inputs have their corners tried, and how many values a confined constant may have. */
const [CORNERS_PER_RUN, VALUES_PER_RUN] = [1 / 8, 4];

/** The type that an input works on. */
function typeOf({ op, dtype, src }: UOp): DType {
  if (op === "STORE") return src[2].dtype.element;
  return (isComparison(op) ? src[0].dtype : dtype).element;
}

/** Tries one rule, alone, on instances of its pattern. */
export class Search<Context> {
  /** On how many inputs the rule has fired and been checked. */
  fired = 0;
  readonly firings: Firing[] = [];
  /** The inputs at each value of a constant that the guard confines, and those constants in words. */
  readonly confined: Rewrite[] = [];
  readonly everyValue = new Set<string>();
  /** Whether there were so many of those that some types got none. */
  isCutShort = false;
  /** The input that some choices stand for. */
  readonly instantiate: (choices: Choices) => UOp | undefined;
  readonly apply: Apply;
  /** Whether its inputs are tensor graphs. */
  readonly isOnTensors: boolean;
  /** On how many inputs the pattern has matched, and the rule has then given a result. */
  private readonly counts = { matched: 0, rewritten: 0 };
  /** For each type of input that the pattern has matched, whether the rule has fired on one. */
  private readonly types = new Map<DType, boolean>();
  private readonly random: Random;
  private mayUseVectors: boolean;
  private hasSweptBytes = false;
  private hints: readonly Scalar[] = [];

  constructor(
    private readonly rule: Rule<Context>,
    readonly settings: Settings<Context>,
  ) {
    this.isOnTensors = settings.tensors || !!rule.tolerance || isTensorPattern(rule.pattern);
    const instantiate = (this.isOnTensors ? tensorInstancesOf : instancesOf)(rule.pattern);
    this.instantiate = (choices) => instantiate(choices, this.mayUseVectors);
    const rewrite: Rule<Context>["rewrite"] = (captures, context) => {
      this.counts.matched++;
      const result = rule.rewrite(captures, context);
      if (result) this.counts.rewritten++;
      return result;
    };
    this.apply = applying({ ...rule, rewrite }, settings.context);
    this.random = seededRandom(mix(hashArg(settings.seed), hashArg(rule.name)));
    this.mayUseVectors = settings.vectors;
  }

  /** The simplest fault found, if any is. */
  run(): Fault | undefined {
    const fault = this.tryGiven() ?? this.tryAtRandom() ?? this.tryEveryByte() ?? this.tryHints();
    if (fault || !this.isOnTensors) return fault ?? this.tryCorners();
    // Only tensors get moderate floats at random, but a rule with a tolerance may be for kernels too.
    return this.settings.tensors || isTensorPattern(this.rule.pattern) ? undefined : this.tryForms();
  }

  /** Tries the pattern at every choice of operations, types and lanes, with one random value for each constant. */
  tryForms(): Fault | undefined {
    const valueFor = ({ element }: DType): Scalar => {
      const choices = new Choices([], this.random);
      return this.rule.tolerance && element.kind === "float"
        ? drawModerate(choices, element)
        : drawValue(choices, element, []);
    };
    for (const lanes of [1, ...(this.settings.vectors ? LANE_COUNTS : [])]) {
      for (const { node, constants, isWhole } of formsOf(this.rule.pattern, lanes)) {
        if (!isWhole) break;
        const input = node.substitute(
          new Map(constants.map((hole) => [hole, UOp.const(hole.dtype, valueFor(hole.dtype))])),
        );
        const outcome = this.check(input, [], TRIALS);
        if (outcome && "fault" in outcome) return outcome.fault;
      }
    }
    return undefined;
  }

  /** The types of which it has declined every input. */
  idleTypes(): DType[] {
    return [...this.types].flatMap(([type, hasFired]) => (hasFired || type.kind === "void" ? [] : type));
  }

  /** Why the rule has not fired. */
  whyIdle(): string {
    const { matched, rewritten } = this.counts;
    if (matched === 0) return "no well-formed input was found that its pattern matches";
    if (rewritten === 0)
      return `its pattern matched ${matched} inputs, and it declined them all; give it some as \`inputs\``;
    return `it gave a result for ${rewritten} inputs, but each was the input itself, or had no value to compare`;
  }

  private tryGiven(): Fault | undefined {
    for (const input of new Set(this.settings.inputs.flatMap((root) => root.toposort()))) {
      const outcome = this.check(input, [], TRIALS_IN_SHRINKING);
      if (outcome) this.fired++;
      if (outcome && "fault" in outcome) return outcome.fault;
    }
    return undefined;
  }

  private tryAtRandom(): Fault | undefined {
    const { random, firings } = this;
    const { runs } = this.settings;
    const attempts = Math.max(runs * ATTEMPTS_PER_RUN, LEAST_ATTEMPTS);
    const seen = new Set<number>();
    for (let attempt = 0; attempt < attempts && firings.length < runs; attempt++) {
      // A rule that fires on no scalar may be meant for vectors.
      if (this.fired === 0 && attempt > LEAST_ATTEMPTS / 5) this.mayUseVectors = true;
      // A guard that seldom passes is more likely to on an input much like one on which it did.
      const varies = firings.length > 0 && this.fired < attempt / 4 && attempt % 2 === 0;
      const choices = new Choices(varies ? this.vary(firings[random() % firings.length].choices) : [], random);
      const input = this.instantiate(choices);
      if (!input || (varies && seen.has(input.hash))) continue;
      const outcome = this.check(input, [], TRIALS);
      if (!outcome) continue;
      this.fired++;
      if ("fault" in outcome) return this.simplest(choices.made, outcome);
      seen.add(input.hash);
      firings.push({ rewrite: outcome, choices: choices.made });
    }
    return undefined;
  }

  private tryEveryByte(): Fault | undefined {
    if (this.isOnTensors) return undefined;
    for (const { input, budget } of byteInputs(this.rule.pattern, () => new Choices([], this.random))) {
      const outcome = this.check(input, [], 1, budget);
      if (outcome) this.fired++;
      this.hasSweptBytes ||= outcome !== undefined;
      if (outcome && "fault" in outcome) return outcome.fault;
    }
    return undefined;
  }

  private tryHints(): Fault | undefined {
    const { random, firings } = this;
    const casts = firings.some(({ rewrite }) => rewrite.before.op === "CAST");
    this.hints = [...literalsOf(this.rule.rewrite), ...(casts ? TIES : [])];
    if (this.hints.length === 0) return undefined;
    // Firings are what proofs sample, so these join them only for a rule that has no others.
    const keeps = firings.length === 0;
    const { runs } = this.settings;
    for (let attempt = 0, fired = 0; attempt < runs * ATTEMPTS_PER_RUN && fired < runs; attempt++) {
      const choices = new Choices([], random, this.hints);
      const input = this.instantiate(choices);
      const outcome = input && this.check(input, [], TRIALS);
      if (!outcome) continue;
      fired++;
      this.fired++;
      if ("fault" in outcome) return this.simplest(choices.made, outcome);
      if (keeps) firings.push({ rewrite: outcome, choices: choices.made });
    }
    return undefined;
  }

  /** Takes the plainest inputs to the corners of what the guard allows, and to vectors of every length. */
  private tryCorners(): Fault | undefined {
    const { rule, settings } = this;
    const probe = probing(rule, settings.context);
    const inputs = this.firings.map(({ rewrite }) => rewrite.before);
    for (const plain of plainestOf(inputs, rule.pattern).slice(0, Math.ceil(settings.runs * CORNERS_PER_RUN))) {
      this.isCutShort = this.confined.length >= settings.runs * VALUES_PER_RUN;
      if (this.isCutShort) break;
      // A byte that takes most values has had them all.
      const most = this.hasSweptBytes && typeOf(plain).bits === 8 ? 32 : settings.runs * VALUES_PER_RUN;
      const corners = cornersOf(plain, probe, this.hints, most);
      for (const input of corners.inputs) {
        const outcome = this.check(input, [], TRIALS);
        const fault = outcome && ("fault" in outcome ? outcome.fault : sweepLimits(outcome));
        if (fault) return fault;
        if (outcome && !("fault" in outcome) && corners.everyValue.length > 0) this.confined.push(outcome);
      }
      for (const words of corners.everyValue) this.everyValue.add(words);
      for (const lanes of settings.vectors ? LANE_COUNTS : []) {
        const vector = asVector(plain, lanes);
        const outcome = vector && this.check(vector, [], 1);
        if (outcome && "fault" in outcome) return outcome.fault;
      }
    }
    return undefined;
  }

  private vary(choices: readonly number[]): number[] {
    const { random } = this;
    const varied = [...choices];
    for (let changes = random() % 3; changes >= 0; changes--) varied[random() % varied.length] = random();
    return varied;
  }

  /**
   * Tries an input on the given choices of values, then on random ones, and then on every value of its 8-bit variables.
   * Gives the rewrite if all agree, and nothing if the rule declined or there was nothing to compare.
   */
  private check(input: UOp, first: readonly number[], trials: number, budget = 256): Failure | Rewrite | undefined {
    const { matched } = this.counts;
    const rewrite = this.apply(input);
    if (this.counts.matched > matched) this.types.set(typeOf(input), !!rewrite || !!this.types.get(typeOf(input)));
    if (!rewrite) return undefined;
    if ("message" in rewrite) return { fault: rewrite, values: [] };
    let agreed: ReturnType<typeof drawValues>;
    for (let i = 0; i < trials; i++) {
      const choices = new Choices(i === 0 ? first : [], this.random, this.hints);
      const values = drawValues(choices, rewrite.graph, rewrite.tolerance > 0);
      const result = values && compare(rewrite, values);
      if (typeof result === "object") return { fault: result, rewrite, values: choices.made };
      if (result === "agrees") agreed = values;
      if (choices.made.length === 0) break;
    }
    if (!agreed) return undefined;
    const fault = sweepBytes(rewrite, agreed, budget);
    return fault ? { fault, values: [] } : rewrite;
  }

  /** Shrinks the input, and then the values. */
  private simplest(structure: readonly number[], found: Failure): Fault {
    let best = found;
    shrink(structure, (choices) => {
      const input = this.instantiate(new Choices(choices, undefined, this.hints));
      const outcome = input && this.check(input, best.values, TRIALS_IN_SHRINKING);
      if (!outcome || !("fault" in outcome)) return false;
      best = outcome;
      return true;
    });
    const { rewrite } = best;
    let simplest = best.fault;
    if (!rewrite) return simplest;
    shrink(best.values, (choices) => {
      const values = drawValues(new Choices(choices, undefined, this.hints), rewrite.graph, rewrite.tolerance > 0);
      const result = values && compare(rewrite, values);
      if (typeof result === "object") simplest = result;
      return typeof result === "object";
    });
    return simplest;
  }
}
