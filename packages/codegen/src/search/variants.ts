// The plans that a search tries. Each is the planner's own with some of its decisions overruled, so whatever follows
// from a decision, such as the shape of a stage from that of a tile, is still worked out by the planner.
import type { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import { type Axis, axisOf, Draft } from "../planners/draft.js";
import { planLoops } from "../planners/plan.js";
import { splitNames } from "../transforms/split.js";
import { applyTransform, type Tail, type Transform } from "../transforms/transform.js";
import { rangesNamedBy, withNumberedStages } from "./admit.js";

/** The decisions that are overruled, by name. With none, the plan is the planner's. */
export type Settings = Readonly<Record<string, number>>;

/** A decision that went into a plan, and the nearest other ways to make it. */
interface Knob {
  readonly name: string;
  readonly value: number;
  readonly others: readonly number[];
}

/** A plan, and the settings that lie next to its own, the most promising first. */
export interface Variant {
  readonly transforms: readonly Transform[];
  readonly neighbours: readonly Settings[];
}

// Up to here one more row or vector is a different register tile. Past it only doubling shows.
const SMALL = 8;
const MOST_UNROLLED = 16;
const LEAST_THREADS = 16;
// A longer block of a fold is there to bound rounding errors, which is not the search's to trade.
const LONGEST_STRETCH = 64;
// The first two splits of a contraction are the sides of its register tile, and the next two those of its workgroup.
const PAIRED_KNOBS = 4;

/** The knob for a split, unless its factor only follows from other decisions. */
function knobOf(axis: Axis, factor: number, transforms: readonly Transform[], lanes: number): Knob[] {
  const [outer, inner] = splitNames(axis.name);
  const isLane = (name: string): boolean =>
    transforms.some((each) => each.kind === "bind" && each.range === name && each.to === "lane");
  const isBlock = transforms.some((each) => each.kind === "split-reduction" && each.ranges.includes(outer));
  const isCopy = transforms.some((each) => each.kind === "stage" && axis.name.startsWith(`${each.name}_`));
  const isOneVector = isLane(inner) && /[it]$/.test(axis.name);
  if (isCopy || isOneVector || (isBlock && factor > LONGEST_STRETCH)) return [];
  const unit = isLane(inner) || isLane(splitNames(inner)[1]) ? lanes : 1;
  const count = factor / unit;
  const near = count <= SMALL ? [count + 1, count - 1, count + 2] : [count * 4, Math.floor(count / 4)];
  const others = [...new Set([count * 2, Math.floor(count / 2), ...near])].map((each) => each * unit);
  return [
    { name: `split ${axis.name}`, value: factor, others: others.filter((each) => each > 0 && each <= axis.most) },
  ];
}

/** Unrolls the innermost loop of each innermost fold, `factor` turns at a time. */
function unrolling(planned: UOp, factor: number): Transform[] {
  const folds = planned.toposort().filter(({ op }) => op === "FOLD");
  const axes = new Map<string, Axis>();
  for (const { bound } of folds) {
    const range = bound.findLast((each) => each.arg.kind === "serial" && axisOf(each).most > 1);
    if (range && !folds.some((inner) => inner.dependsOn(range))) axes.set(range.arg.name, axisOf(range));
  }
  const draft = new Draft(false);
  for (const axis of axes.values()) {
    draft.bind(axis.isConstant && axis.extent <= factor ? axis : draft.split(axis, factor, "peel")[1], "unrolled");
  }
  return draft.transforms;
}

function withoutMatrices(target: Target): Target {
  const { workgroups } = target;
  if (!workgroups?.subgroups) return target;
  return { ...target, workgroups: { ...workgroups, subgroups: { ...workgroups.subgroups, matrices: [] } } };
}

function neighboursOf(settings: Settings, knobs: readonly Knob[]): Settings[] {
  const rounds = Math.max(0, ...knobs.map(({ others }) => others.length));
  const singles = Array.from({ length: rounds }, (_, round) =>
    knobs.flatMap(({ name, others }) => (round < others.length ? [{ [name]: others[round] }] : [])),
  );
  // Registers and threads are limited, so one side of a tile can often grow only as another shrinks.
  const paired = knobs.filter(({ name }) => name.startsWith("split")).slice(0, PAIRED_KNOBS);
  const trades = paired.flatMap((grown, i) => {
    const shrunk: Knob | undefined = paired[i ^ 1];
    const smaller = shrunk?.others.filter((each) => each < shrunk.value) ?? [];
    const larger = grown.others.filter((each) => each > grown.value).slice(0, 2);
    return larger.flatMap((up) => smaller.map((down) => ({ [grown.name]: up, [shrunk.name]: down })));
  });
  const changes = [...singles.slice(0, 2).flat(), ...trades, ...singles.slice(2).flat()];
  return changes.map((change) => ({ ...settings, ...change }));
}

/** The plan for some settings. Its transforms may not apply: `admit` says. The other arguments are a planner's. */
export function planVariant(settings: Settings, root: UOp, target: Target, packed?: readonly UOp[]): Variant {
  const splits: [Axis, number][] = [];
  let threads = 1;
  class Overruled extends Draft {
    constructor(mayRepeat: boolean, maxThreads?: number) {
      super(mayRepeat, settings.threads ?? maxThreads);
      threads = this.maxThreads;
    }

    override split(axis: Axis, planned: number, tail?: Tail): ReturnType<Draft["split"]> {
      const factor = settings[`split ${axis.name}`] ?? planned;
      splits.push([axis, factor]);
      return super.split(axis, factor, tail);
    }
  }
  let transforms = planLoops(root, settings.matrices === 0 ? withoutMatrices(target) : target, packed, Overruled);
  const knobs = splits.flatMap(([axis, factor]) => knobOf(axis, factor, transforms, target.vectors?.lanes ?? 1));

  const { unroll = 1 } = settings;
  const unrolls = (unroll === 1 ? [4, 2, MOST_UNROLLED] : [unroll * 2, unroll / 2]).filter((n) => n <= MOST_UNROLLED);
  knobs.push({ name: "unroll", value: unroll, others: unrolls });
  const most = target.workgroups?.maxThreads ?? 0;
  const counts = [threads / 4, threads / 2, threads * 2].map(Math.floor);
  knobs.push({ name: "threads", value: threads, others: counts.filter((n) => n >= LEAST_THREADS && n <= most) });
  if (transforms.some((each) => each.kind === "bind" && each.to === "matrix")) {
    knobs.unshift({ name: "matrices", value: 1, others: [0] });
  }
  for (const stage of transforms) {
    // Subgroup matrices cannot do without their stages.
    if (stage.kind !== "stage" || stage.of === "factor" || stage.of === "result") continue;
    const name = `stage ${stage.name}`;
    const value = settings[name] ?? 1;
    knobs.push({ name, value, others: [1 - value] });
    const isPart = (each: Transform): boolean =>
      each === stage || rangesNamedBy(each).some((range) => range.startsWith(`${stage.name}_`));
    if (value === 0) transforms = transforms.filter((each) => !isPart(each));
  }
  if (unroll > 1) transforms = [...transforms, ...unrolling(transforms.reduce(applyTransform, root), unroll)];
  return { transforms: withNumberedStages(transforms), neighbours: neighboursOf(settings, knobs) };
}
