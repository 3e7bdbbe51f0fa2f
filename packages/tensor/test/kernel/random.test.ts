// Random kernels against a plain reading of them, in which each thread is a generator that yields at a barrier.
import { reference } from "@weft/codegen";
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
      fc.tuple(fc.constantFrom("get", "take", "load", "rotate", "sum"), slot, operand),
      fc.tuple(fc.constantFrom("if", "for"), fc.boolean(), operand, tie("block")),
    ),
  };
});

// An operand is any value in scope. A loop or a condition is either the workgroup's, or each thread's and then alone.
function record(k, block, given, memory, isAlone) {
  const { x, variables, own, ring, group } = memory;
  const values = [...given];
  const pick = (n) => values.at(-1 - (n % values.length));
  for (const [kind, a, b, body] of block) {
    if (kind in OPS) values.push(pick(a)[kind](pick(b)));
    else if (kind === "set") variables[a].set(pick(b));
    else if (kind === "get") values.push(variables[a].get());
    else if (kind === "put") own.store([k.thread, a], pick(b));
    else if (kind === "take") values.push(own.load([k.thread, a]));
    else if (kind === "load") values.push(x.load(pick(b).and(7)));
    else if (body) {
      const count = (a ? pick(b) : group.add(b)).and(kind === "if" ? 1 : 3);
      if (kind === "if") k.if(count.eq(1), () => record(k, body, values, memory, isAlone || a));
      else k.for(count, (i) => record(k, body, [...values, i], memory, isAlone || a));
    } else if (isAlone) continue;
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

function* run(block, given, memory, isAlone) {
  const { variables, own, ring, group, thread } = memory;
  const values = [...given];
  const pick = (n) => values.at(-1 - (n % values.length));
  for (const [kind, a, b, body] of block) {
    if (kind in OPS) values.push(OPS[kind](pick(a), pick(b)));
    else if (kind === "set") variables[a] = pick(b);
    else if (kind === "get") values.push(variables[a]);
    else if (kind === "put") own[a] = pick(b);
    else if (kind === "take") values.push(own[a]);
    else if (kind === "load") values.push(DATA[pick(b) & 7]);
    else if (body) {
      const count = (a ? pick(b) : group + b) & (kind === "if" ? 1 : 3);
      for (let i = 0; i < count; i++) yield* run(body, kind === "if" ? values : [...values, i], memory, isAlone || a);
    } else if (!isAlone) {
      ring[thread] = pick(b);
      yield;
      values.push(kind === "sum" ? ring.reduce(OPS.add) : ring[(thread + 1) % THREADS]);
      yield;
    }
  }
  variables[0] = OPS.add(Math.imul(variables[0], 3), pick(0));
}

function expected(block) {
  return Array.from({ length: GROUPS }).flatMap((_, group) => {
    const ring = [];
    const memories = Array.from({ length: THREADS }, (_, thread) => ({
      variables: [0, 1, 2],
      own: [5, 5, 5],
      ring,
      group,
      thread,
    }));
    const threads = memories.map((memory) => run(block, [group, memory.thread], memory, false));
    while (threads.map((thread) => thread.next().done).includes(false));
    return memories.flatMap(({ variables, own }) => [...variables, ...own]);
  });
}

const kernel = customKernel({
  define(k, x, block) {
    const out = k.output([GROUPS * THREADS, 2 * VARIABLES], "int32");
    const [group] = k.grid([GROUPS], { threads: THREADS });
    const [own, ring] = [k.shared([THREADS, VARIABLES], "int32"), k.shared([THREADS], "int32")];
    const variables = [0, 1, 2].map((value) => k.variable(value, { dtype: "int32" }));
    own.store([k.thread, 0], k.vector([5, 5, 5], "int32"));
    record(k, block, [group, k.thread], { x, variables, own, ring, group }, false);
    out.store([k.global, 0], k.vector(variables));
    out.store([k.global, VARIABLES], own.load([k.thread, 0], { lanes: VARIABLES }));
    return out;
  },
});

test("random kernels with barriers are right on Wasm and on the reference device", async () => {
  const inputs = [undefined, reference()].map((device) => tensor(DATA, { dtype: "int32", device }));
  const check = async (block) => {
    for (const x of inputs) expect(await read(kernel(x, block))).toEqual(expected(block));
  };
  const { WEFT_SEED = 1, WEFT_RUNS = 40 } = process.env;
  await fc.assert(fc.asyncProperty(programs, check), { seed: Number(WEFT_SEED), numRuns: Number(WEFT_RUNS) });
});
