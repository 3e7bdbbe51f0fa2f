// Divides a tensor graph into kernels. It goes from the outputs back, so that when it comes to a node it knows every
// element of it that every kernel needs, and can either compute it there or store it.

import type { Target } from "@weft/codegen";
import { type Shape, UOp } from "@weft/uop";
import type { Part } from "@weft/uop/internal";
import type { Call } from "../call.js";
import { isLastCarry, scheduleRepeat } from "../repeat/place.js";
import { isEmpty } from "../sizes.js";
import type { Coordinates } from "../views.js";
import { type Demands, formulaFor } from "./formulas.js";
import { Group, isSameElement, type Use } from "./group.js";
import { Policy, type Uses } from "./policy.js";
import { resultsByNode } from "./results.js";
import { Survey } from "./traits.js";
import { copy, isSpecial, type Placed, placed, write, writeSpecially } from "./writes.js";

/** A graph divided into kernels. */
export interface Fusion {
  /** In the order in which they run. */
  readonly groups: readonly Group[];
  /** The stored nodes that are outputs, with their numbers. */
  readonly outputOf: ReadonlyMap<UOp, number>;
}

// One node's sources and its own buffer may take four.
const LEAST_BUFFERS_FOR_PARTS = 5;

class Fuser implements Demands {
  readonly groups: Group[] = [];
  readonly outputOf = new Map<UOp, number>();
  readonly #uses = new Map<UOp, Map<Group, Use[]>>();
  readonly #neededInMemory = new Set<UOp>();
  readonly #parts = new Map<UOp, Placed>();
  readonly #usedResults = new Set<UOp>();
  /** The calls and loops that those come from. Any other only feeds an input that its kernel never reads. */
  readonly #usedProducers = new Set<UOp>();
  readonly #policy: Policy;

  constructor(
    private readonly survey: Survey,
    private readonly results: ReadonlyMap<UOp, readonly UOp[]>,
    readonly target: Target,
    readonly simplify: (node: UOp) => UOp,
  ) {
    this.#policy = new Policy(survey, target);
  }

  isProduct(node: UOp): boolean {
    return this.survey.isProduct(node) || this.survey.decoding.terms.has(node);
  }

  resultsOf(node: UOp): readonly UOp[] {
    return this.results.get(node) ?? [node];
  }

  group(shape: Shape, orderedAxis?: number): Group {
    const group = new Group(shape, this.groups.length, this.simplify, orderedAxis);
    this.groups.push(group);
    return group;
  }

  use(node: UOp, group: Group, given: Coordinates, isGuarded: boolean): Use {
    const coordinates = given === group.coordinates ? given : given.map(this.simplify);
    const byGroup = this.#uses.get(node) ?? new Map<Group, Use[]>();
    const uses = byGroup.get(group) ?? [];
    const known = uses.find(
      (use) => use.isGuarded === isGuarded && use.coordinates.every((c, i) => c === coordinates[i]),
    );
    if (known) return known;
    const use = { node, group, coordinates, isGuarded, isFactor: false };
    uses.push(use);
    this.#uses.set(node, byGroup.set(group, uses));
    for (const base of this.survey.of(node).bases) group.frontier.add(base);
    return use;
  }

  memory(node: UOp, group: Group): void {
    this.#neededInMemory.add(node);
    group.frontier.add(node);
  }

  addOutput(node: UOp, number: number): void {
    if (isEmpty(node.shape)) return;
    // A node that is not stored in its own right, or is already for another output, needs a kernel that copies it.
    if (this.#isStorable(node) && !this.outputOf.has(node) && !isLastCarry(node)) this.outputOf.set(node, number);
    else copy(node, number, this);
  }

  /** Has a part stored by the kernel that computes it, if that can be, and else by one that copies it. */
  addPart(part: Placed): void {
    const { node } = part;
    const hasRoom = this.target.maxBuffers >= LEAST_BUFFERS_FOR_PARTS && !this.#parts.has(node);
    if (hasRoom && this.#isStorable(node) && !isSpecial(node)) this.#parts.set(node, part);
    else part.write(this.#useAlone(node));
  }

  /** Settles a node, once all that use it are settled. The results of one fold wait for the first of them. */
  settle(node: UOp): void {
    const results = this.resultsOf(node);
    if (results[0] !== node) return;
    const needed = results.filter((each) => this.#uses.has(each) || this.#mustStore(each));
    const canStoreTogether = this.target.writes === "anywhere" && !results.some((each) => this.#parts.has(each));
    if (needed.length > 1 && canStoreTogether && !this.#shareLoop(needed)) this.#storeTogether(needed);
    else for (const each of results) this.#decide(each);
  }

  #mustStore(node: UOp): boolean {
    return this.#neededInMemory.has(node) || this.outputOf.has(node);
  }

  /** Whether one kernel alone uses the results, at one place, and can compute them there. */
  #shareLoop(results: readonly UOp[]): boolean {
    const usesOf = (node: UOp): Uses => this.#uses.get(node) ?? new Map();
    const uses = results.flatMap((node) => [...usesOf(node).values()].flat());
    return (
      uses.every((use) => isSameElement(use, uses[0])) &&
      results.every((node) => !this.#mustStore(node) && this.#policy.inlinesEverywhere(node, usesOf(node)))
    );
  }

  /** Stores the results of one fold from as few kernels as the limit on buffers allows. */
  #storeTogether(results: readonly UOp[]): void {
    const read = new Set(results[0].src.flatMap((source) => this.survey.of(source).bases));
    const room = Math.max(1, this.target.maxBuffers - read.size);
    for (const node of results) this.#leaveToLoad(node, new Map(this.#uses.get(node)));
    for (let first = 0; first < results.length; first += room) {
      const group = this.group(results[0].shape);
      for (const node of results.slice(first, first + room)) {
        const use = this.use(node, group, group.coordinates, false);
        write(use, node);
        this.#inline(node, group, [use]);
      }
    }
  }

  #decide(node: UOp): void {
    // A cast, since the node's type knows only the fields that tell one call from another.
    if (node.op === "CALL" && this.#usedProducers.has(node)) (node.arg as Call).schedule(node, this);
    if (node.is("REPEAT") && this.#usedProducers.has(node))
      scheduleRepeat(node, (result) => this.#usedResults.has(result), this);
    const uses = new Map(this.#uses.get(node));
    const isInMemory = this.#neededInMemory.has(node);
    const mustStore = this.#mustStore(node);
    const part = this.#parts.get(node);
    if (uses.size === 0 && !mustStore && !part) return;
    if (node.op === "OUTPUT") {
      this.#usedResults.add(node);
      this.#usedProducers.add(node.src[0]);
    }
    if (part) this.#storePart(part, uses, mustStore);
    else if (node.op !== "INPUT" && node.op !== "OUTPUT" && !writeSpecially(node, this)) {
      if (!this.#isStorable(node) || (!mustStore && this.#policy.inlinesEverywhere(node, uses))) {
        for (const [group, own] of uses) this.#inline(node, group, own);
        if (mustStore) this.#storeAlone(node);
      } else {
        const host = isInMemory ? undefined : this.#policy.hostFor(node, uses);
        if (host) this.#storeIn(host, uses.get(host.group) ?? []);
        else this.#storeAlone(node);
      }
    }
    this.#leaveToLoad(node, uses);
  }

  // What is left to load has no sources, so it may as well come last.
  #leaveToLoad(node: UOp, uses: Uses): void {
    for (const [group, own] of uses) for (const use of own) if (!use.formula) group.uses.push(use);
    this.#uses.delete(node);
  }

  #isStorable(node: UOp): boolean {
    return node.op !== "INPUT" && this.survey.of(node).bases[0] === node;
  }

  #inline(node: UOp, group: Group, uses: readonly Use[]): void {
    this.#policy.commit(node, group, uses);
    if (this.#isStorable(node)) group.frontier.delete(node);
    for (const use of uses) {
      use.formula = formulaFor(use, this);
      group.uses.push(use);
    }
  }

  #storeIn(host: Use, uses: readonly Use[]): void {
    host.group.putOutermost(host.group.rowOf(host));
    write(host, host.node);
    this.#inline(host.node, host.group, uses);
  }

  #useAlone(node: UOp): Use {
    const group = this.group(node.shape);
    return this.use(node, group, group.coordinates, false);
  }

  /** Computes a part once. It also gets a buffer of its own if another kernel needs it. */
  #storePart({ node, write: writePart }: Placed, uses: Uses, mustStore: boolean): void {
    const isShared = mustStore || uses.size > 1;
    const host = this.#neededInMemory.has(node) ? undefined : this.#policy.hostFor(node, uses, isShared ? 2 : 1);
    const use = host ?? this.#useAlone(node);
    if (host) host.group.putOutermost(host.group.rowOf(host));
    if (isShared || (!host && uses.size > 0)) write(use, node);
    writePart(use);
    this.#inline(node, use.group, (host && uses.get(host.group)) ?? [use]);
  }

  #storeAlone(node: UOp): void {
    const use = copy(node, node, this);
    this.#inline(node, use.group, [use]);
  }
}

/** The kernels for some outputs. Call it inside `interning`; `simplify` is a `simplifier` of that scope. */
export function fuse(
  outputs: readonly UOp[],
  target: Target,
  simplify: (node: UOp) => UOp,
  parts: readonly (Part | undefined)[] = [],
): Fusion {
  // A scatter comes as late as it can, after all that reads what it may overwrite.
  const roots = outputs.toSorted((a, b) => Number(a.op === "SCATTER") - Number(b.op === "SCATTER"));
  const nodes = UOp.sink(roots).toposort();
  const fuser = new Fuser(new Survey(nodes), resultsByNode(nodes), target, simplify);
  for (const [number, output] of outputs.entries()) {
    const part = parts[number];
    if (part) fuser.addPart(placed(output, number, part));
    else fuser.addOutput(output, number);
  }
  for (const node of nodes.toReversed()) fuser.settle(node);
  return { groups: fuser.groups.toReversed(), outputOf: fuser.outputOf };
}
