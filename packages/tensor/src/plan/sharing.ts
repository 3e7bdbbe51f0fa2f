// Has steps whose kernels differ only in an offset or a constant launch one kernel, within a plan and across plans.
import { isPlain, type Kernel, KernelFamily, type Slot, templateOf } from "@weft/codegen/internal";
import type { Step } from "@weft/schedule";
import type { UOp } from "@weft/uop";
import type { KernelCache } from "./kernels.js";

interface Member {
  readonly family: KernelFamily;
  readonly slots: readonly Slot[];
}

/** Adds a kernel to its family, unless it needs no compiling. */
function join(cache: KernelCache, kernel: Kernel): Member | undefined {
  if (cache.has(kernel)) return undefined;
  const { target } = cache.renderer;
  const template = templateOf(kernel.root, target);
  const known = cache.families.get(template.root.hash);
  const family = known?.template.equals(template.root) ? known : new KernelFamily(kernel.root, template, target);
  cache.families.set(template.root.hash, family);
  family.add(template.slots);
  return { family, slots: template.slots };
}

/** The steps, with a shared kernel in place of each that is like another which the cache has met. */
export function withSharedKernels(cache: KernelCache, steps: readonly Step[]): Step[] {
  // All join before any kernel is chosen, so that even the first of a plan's slices needs none of its own.
  const members = new Map<UOp, Member | undefined>();
  for (const { kernel } of steps) {
    if (isPlain(kernel) && !members.has(kernel.root)) members.set(kernel.root, join(cache, kernel));
  }
  return steps.map((step) => {
    const member = isPlain(step.kernel) ? members.get(step.kernel.root) : undefined;
    const shared = member?.family.kernelFor(member.slots);
    if (!shared) return step;
    return {
      ...step,
      kernel: { ...step.kernel, root: shared.root },
      variables: { ...step.variables, ...shared.variables },
    };
  });
}
