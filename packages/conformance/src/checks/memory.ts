// Loads, stores and locals.
import type { Target } from "@weft/codegen";
import { declare, int, lacksScatter, named, read, repeat, storedTypes, when, write } from "../build/statements.js";
import { type Check, upTo } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";
import { fullValues } from "../tables/values.js";

function localsOf(length: number, open: readonly string[]): Written {
  const [i, k] = [named("i"), named("k")];
  const fill = [write("first", k, i.mul(10).add(k)), write("second", k, k.mul(100))];
  return {
    contract:
      "Each grid point has locals of its own, which do not overlap. The launch gives their lengths, in elements.",
    outputs: { out: 3 },
    locals: { first: length, second: length },
    grid: { i: 3 },
    open,
    body: [repeat("k", int(length), ...fill), write("out", i, read("first", i).add(read("second", int(length - 1))))],
    expected: { out: upTo(3, (point) => 11 * point + 100 * (length - 1)) },
  };
}

/** What programs do with memory. */
export function memoryChecks(target: Target): Check[] {
  const i = named("i");
  const anywhere = lacksScatter(target);
  const most = Math.min(target.maxBuffers, 64);
  // A software GPU takes seconds to compile the clearing of a long local by one thread.
  const longest = Math.min(Math.floor(target.maxLocalBytes / 8), target.workgroups ? 16 : 4096);
  const isFixed = target.workgroups && !target.workgroups.launchSizedLocals;
  const names = upTo(most - 1, (position) => `a${position}`);
  return [
    writtenCheck("memory: loaded addresses", () => ({
      contract: "An address may itself be loaded.",
      outputs: { out: 3 },
      inputs: { a: [10, 20, 30, 40], at: [3, 0, 3] },
      grid: { i: 3 },
      body: [write("out", i, read("a", read("at", i)))],
      expected: { out: [40, 10, 40] },
    })),
    writtenCheck(
      "memory: masked loads",
      () =>
        storedTypes(target).flatMap((dtype) => {
          const [first, second] = fullValues(dtype, 2);
          return [i, i.add(i.and(1).mul(1000))].map((at) => ({
            subject: `a masked load of ${dtype}`,
            contract: "A LOAD's third source is a mask. Where it is false the value is 0, and nothing is read.",
            types: { out: dtype, a: dtype },
            outputs: { out: 3 },
            inputs: { a: [first, first, second] },
            grid: { i: 3 },
            body: [write("out", i, read("a", at, dtype, i.and(1).eq(0)))],
            expected: { out: [first, 0, second] },
          }));
        }),
      target.texels && "masks",
    ),
    writtenCheck("memory: many buffers", () => ({
      contract: `A kernel may use as many buffers as the target's maxBuffers, which is ${target.maxBuffers}.`,
      outputs: { out: 1 },
      inputs: Object.fromEntries(names.map((name, position) => [name, [position + 1]])),
      body: [
        ...names.map((name, position) =>
          declare(
            `s${position}`,
            read(name, int(0))
              .mul(position + 1)
              .add(position ? named(`s${position - 1}`) : 0),
          ),
        ),
        write("out", int(0), named(`s${names.length - 1}`)),
      ],
      expected: { out: [names.reduce((sum, _, position) => sum + (position + 1) ** 2, 0)] },
    })),
    writtenCheck(
      "memory: scattered stores",
      () =>
        storedTypes(target).map((dtype) => ({
          subject: `stores of ${dtype}`,
          contract: "A store changes one element. The others keep what they held before the launch.",
          types: { out: dtype, other: dtype, a: dtype },
          outputs: { out: [1, 1, 1, 1, 1, 1], other: [0, 0, 0] },
          inputs: { a: [0, 2, 0] },
          grid: { i: 3 },
          body: [write("out", i.mul(2), read("a", i, dtype)), when(i.eq(1), write("other", i, read("a", i, dtype)))],
          expected: { out: [0, 1, 2, 1, 0, 1], other: [0, 2, 0] },
        })),
      anywhere,
    ),
    writtenCheck(
      "memory: reading back",
      () => ({
        contract: "A load sees its grid point's earlier stores and no later ones, and each point runs once.",
        outputs: { out: [1, 2, 3] },
        grid: { i: 3 },
        body: [
          declare("old", read("out", i)),
          repeat("k", int(2), write("out", i, read("out", i).mul(10))),
          write("out", i, read("out", i).add(named("old"))),
        ],
        expected: { out: [101, 202, 303] },
      }),
      anywhere,
    ),
    writtenCheck(
      "memory: locals",
      () => [
        localsOf(3, []),
        localsOf(longest, isFixed ? [] : ["first", "second"]),
        ...storedTypes(target).map((dtype) => ({
          subject: `a local of ${dtype}`,
          contract: "A local holds elements of its own type.",
          types: { out: dtype, a: dtype, kept: dtype },
          outputs: { out: 3 },
          inputs: { a: fullValues(dtype, 3) },
          locals: { kept: 3 },
          grid: { i: 3 },
          body: [
            repeat("k", int(3), write("kept", named("k"), read("a", named("k"), dtype))),
            write("out", i, read("kept", i, dtype)),
          ],
          expected: { out: fullValues(dtype, 3) },
        })),
      ],
      (longest < 3 || target.texels !== undefined) && "locals",
    ),
  ];
}
