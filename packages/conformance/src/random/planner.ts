// Random loop transforms, which give a renderer shapes of program that no planner has yet thought of.
import { CompileError } from "@weft/codegen";
import { applyTransform, assignThreads, expand, type Planner, type Transform } from "@weft/codegen/internal";
import { interning } from "@weft/uop/internal";
import type { Choices } from "./choices.js";

const MOST_COPIES = 16;

/** A planner that applies up to six random transforms. */
export const randomPlanner =
  ({ below, pick, shuffle }: Choices): Planner =>
  (root, target) => {
    const transforms: Transform[] = [];
    let kernel = root;
    let copies = 1;
    const attempt = (transform: Transform): boolean => {
      try {
        const next = interning(() => applyTransform(kernel, transform));
        // Whether one workgroup can be all these threads is only seen when they are assigned.
        if (target.workgroups) interning(() => assignThreads(expand(next, target), target));
        kernel = next;
      } catch (error) {
        if (error instanceof CompileError) return false;
        throw error;
      }
      transforms.push(transform);
      return true;
    };
    const isOwnElement = target.writes === "own-element";
    if (isOwnElement) for (const { arg } of root.bound) attempt({ kind: "bind", range: arg.name, to: "grid" });

    for (let count = below(7); count > 0; count--) {
      const binders = kernel.toposort().filter(({ op, bound }) => bound.length > 0 && (op === "FOLD" || !isOwnElement));
      if (binders.length === 0) break;
      const { bound } = pick(binders);
      const range = pick(bound).arg.name;
      const some = shuffle(bound.map(({ arg }) => arg.name));
      const factor = pick([2, 3, 4, 4, 5, target.vectors?.lanes ?? 4]);
      const split: Transform = {
        kind: "split",
        range,
        factor,
        tail: pick(["mask", "shift", "peel", "trim", "shift-or-peel"] as const),
      };
      const splitAndBind = (to: "lane" | "unrolled"): void => {
        if (copies > MOST_COPIES || !attempt(split)) return;
        if (attempt({ kind: "bind", range: `${range}i`, to })) copies *= factor;
      };
      // A workgroup's memory has a length that is fixed when it is compiled.
      const isFixed = bound.every(({ src: [extent] }) => extent.toposort().every(({ op }) => op !== "VARIABLE"));
      const canStage = target.maxLocalBytes > 0 && !target.texels && (isFixed || !target.workgroups);
      pick([
        () => attempt(split),
        () => splitAndBind("lane"),
        () => splitAndBind("lane"),
        () => splitAndBind("unrolled"),
        () => attempt({ kind: "bind", range, to: pick(["grid", "grid", target.texels ? "grid" : "thread"] as const) }),
        () => attempt({ kind: "reorder", ranges: some }),
        () => attempt({ kind: "split-reduction", ranges: some.slice(below(some.length)) }),
        () => canStage && attempt({ kind: "stage", name: `local${count}`, ranges: some.slice(0, 2) }),
      ])();
    }
    return transforms;
  };
