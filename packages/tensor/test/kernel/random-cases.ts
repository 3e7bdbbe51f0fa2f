// Random kernels against a plain reading of them, in which each thread is a generator that yields at a barrier.
import { customKernel, tensor } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";
import { numbers, read } from "./cases.js";

const [GROUPS, THREADS, VARIABLES] = [2, 4, 3];
const DATA = numbers(8);
const OPS = { add: (a, b) => (a + b) | 0, mul: Math.imul, xor: (a, b) => a ^ b, minimum: Math.min };

const { block: programs } = fc.letrec((tie) => {
  const [slot, operand] = [fc.nat(VARIABLES - 1), fc.nat(40)];
  return {
    block: fc.array(tie("statement"), { minLength: 1, maxLength: 6, size: "max" }),
    statement: fc.oneof(
      { maxDepth: 2 },
      fc.tuple(fc.constantFrom(...Object.keys(OPS)), operand, operand),
      fc.tuple(fc.constantFrom("set", "put"), slot, operand),
      fc.tuple(fc.constantFrom("get", "take", "load", "rotate", "sum", "tally"), slot, operand),
      fc.tuple(fc.constant("break"), fc.boolean(), operand),
      { arbitrary: fc.tuple(fc.constantFrom("if", "for", "while"), fc.boolean(), operand, tie("block")), weight: 2 },
    ),
  };
});

/**
 * Where a block runs. A loop or a condition is either the workgroup's, or each thread's and then `isAlone`. `exit` says
 * who may break there: `each` thread by itself, `all` together, or nobody.
 */
function inside({ isAlone, exit }, kind, isOwn) {
  if (kind !== "if") return { isAlone: isAlone || isOwn, exit: isAlone || isOwn ? "each" : "all" };
  return { isAlone: isAlone || isOwn, exit: exit === "all" && isOwn ? undefined : exit };
}

// An operand is any value in scope. What the workgroup decides together may come from a sum over its threads.
function record(k, block, given, memory, scope) {
  const { x, variables, own, ring, tallies, group } = memory;
  const values = [...given];
  const pick = (n) => values.at(-1 - (n % values.length));
  const common = (n) => (n % 2 === 0 && !scope.isAlone ? k.workgroupReduce("sum", pick(n)) : group.add(n));
  for (const [kind, a, b, body] of block) {
    if (kind in OPS) values.push(pick(a)[kind](pick(b)));
    else if (kind === "set") variables[a].set(pick(b));
    else if (kind === "get") values.push(variables[a].get());
    else if (kind === "put") own.store([k.thread, a], pick(b));
    else if (kind === "take") values.push(own.load([k.thread, a]));
    else if (kind === "load") values.push(x.load(pick(b).and(7)));
    else if (kind === "tally") tallies.atomic("add", a, pick(b).and(7).cast("float32").mul(0.25));
    else if (kind === "break") {
      if (scope.exit) k.if((scope.exit === "each" ? pick(b) : common(b)).and(1).eq(Number(a)), () => k.break());
    } else if (body) {
      const count = (a ? pick(b) : common(b)).and(kind === "if" ? 1 : 3);
      const nested = (...counter) => record(k, body, [...values, ...counter], memory, inside(scope, kind, a));
      if (kind === "if") k.if(count.eq(1), nested);
      else if (kind === "for") k.for(count, nested);
      else {
        const next = k.variable(0, { dtype: "int32" });
        k.while(
          () => next.lt(count),
          () => {
            next.set(next.add(1));
            nested(next.sub(1));
          },
        );
      }
    } else if (scope.isAlone) continue;
    else if (kind === "sum") values.push(k.workgroupReduce("sum", pick(b)));
    else {
      ring.store(k.thread, pick(b));
      k.barrier();
      values.push(ring.load(k.thread.add(1).mod(THREADS)));
      k.barrier();
    }
  }
  variables[0].set(variables[0].mul(3).add(pick(0)));
}

/** Gives true if it ends by a break. */
function* run(block, given, memory, scope) {
  const { variables, own, ring, tallies, group, thread } = memory;
  const values = [...given];
  const pick = (n) => values.at(-1 - (n % values.length));
  function* exchange(value, take) {
    ring[thread] = value;
    yield;
    const taken = take();
    yield;
    return taken;
  }
  const sum = (n) => exchange(pick(n), () => ring.reduce(OPS.add));
  function* common(n) {
    return n % 2 === 0 && !scope.isAlone ? yield* sum(n) : group + n;
  }
  for (const [kind, a, b, body] of block) {
    if (kind in OPS) values.push(OPS[kind](pick(a), pick(b)));
    else if (kind === "set") variables[a] = pick(b);
    else if (kind === "get") values.push(variables[a]);
    else if (kind === "put") own[a] = pick(b);
    else if (kind === "take") values.push(own[a]);
    else if (kind === "load") values.push(DATA[pick(b) & 7]);
    else if (kind === "tally") tallies[a] += (pick(b) & 7) / 4;
    else if (kind === "break") {
      if (scope.exit && ((scope.exit === "each" ? pick(b) : yield* common(b)) & 1) === Number(a)) return true;
    } else if (body) {
      const count = (a ? pick(b) : yield* common(b)) & (kind === "if" ? 1 : 3);
      for (let i = 0; i < count; i++) {
        const broke = yield* run(body, kind === "if" ? values : [...values, i], memory, inside(scope, kind, a));
        if (broke && kind === "if") return true;
        if (broke) break;
      }
    } else if (!scope.isAlone) {
      values.push(yield* kind === "sum" ? sum(b) : exchange(pick(b), () => ring[(thread + 1) % THREADS]));
    }
  }
  variables[0] = OPS.add(Math.imul(variables[0], 3), pick(0));
  return false;
}

function expected(block) {
  const tallies = [0, 0, 0];
  const results = Array.from({ length: GROUPS }).flatMap((_, group) => {
    const ring = [];
    const memories = Array.from({ length: THREADS }, (_, thread) => ({
      variables: [0, 1, 2],
      own: [5, 5, 5],
      ring,
      tallies,
      group,
      thread,
    }));
    const threads = memories.map((memory) => run(block, [group, memory.thread], memory, {}));
    while (threads.map((thread) => thread.next().done).includes(false));
    return memories.flatMap(({ variables, own }) => [...variables, ...own]);
  });
  return [results, tallies];
}

const kernel = customKernel({
  define(k, x, block) {
    const out = k.output([GROUPS * THREADS, 2 * VARIABLES], "int32");
    const tallies = k.output([VARIABLES], "float32", { atomic: true });
    const [group] = k.grid([GROUPS], { threads: THREADS });
    const [own, ring] = [k.shared([THREADS, VARIABLES], "int32"), k.shared([THREADS], "int32")];
    const variables = [0, 1, 2].map((value) => k.variable(value, { dtype: "int32" }));
    own.store([k.thread, 0], k.vector([5, 5, 5], "int32"));
    record(k, block, [group, k.thread], { x, variables, own, ring, tallies, group }, {});
    out.store([k.global, 0], k.vector(variables));
    out.store([k.global, VARIABLES], own.load([k.thread, 0], { lanes: VARIABLES }));
    return [out, tallies];
  },
});

/** Tests so many random kernels on a device. */
export function randomKernelCases(device, { seed, runs }) {
  test("random kernels with barriers, loops, breaks and atomics are right", async () => {
    const x = tensor(DATA, { dtype: "int32", device });
    const check = async (block) => {
      expect(await Promise.all(kernel(x, block).map(read))).toEqual(expected(block));
    };
    await fc.assert(fc.asyncProperty(programs, check), { seed, numRuns: runs });
  });
}
