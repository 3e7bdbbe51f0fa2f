// Nothing that a user can call ignores an option or an argument.
import * as nn from "@weft/nn";
import * as weft from "@weft/tensor";
import { expect, test } from "vitest";

const { F, Linear, Module, ReLU } = nn;
const x = weft.ones([2, 2]);
// More arguments than anything takes, so the last is one too many for all.
const tooMany = [...Array(6).fill(undefined), { bogus: 1 }];
const functionsOf = (namespace) => Object.entries(namespace).filter(([, value]) => typeof value === "function");
const isLayer = ([, type]) => type.prototype instanceof Module;

function methodsOf(prototype) {
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  const names = own.filter(([name, { value }]) => typeof value === "function" && name !== "constructor");
  return names.map(([name]) => name);
}

const methods = methodsOf(weft.Tensor.prototype).filter((name) => !["dispose", "toString"].includes(name));
const creators =
  `tensor zeros ones full empty arange linspace eye zerosLike onesLike fullLike emptyLike rand randn randint
  randperm randLike randnLike randintLike multinomial manualSeed cat stack indexCopy shard format print inspect`.split(
    /\s+/,
  );

/** The names of the calls that do not throw at the unknown option. */
const lenient = (calls) =>
  calls.flatMap(([name, call]) => {
    try {
      call();
      return name;
    } catch (error) {
      return error instanceof TypeError && error.message.includes('unknown option "bogus"') ? [] : `${name}: ${error}`;
    }
  });

test("every op refuses an argument too many", () => {
  const ops = functionsOf(weft).filter(([name]) => methods.includes(name) || creators.includes(name));
  expect(ops.length).toBeGreaterThan(150);
  expect(lenient([...ops, ...functionsOf(F)].map(([name, f]) => [name, () => f(x, ...tooMany)]))).toEqual([]);
});

test("so does every method of a tensor and of a module", () => {
  const layer = new Linear(2, 2);
  const calls = [
    ...[...methods, "backward", "data", "item"].map((name) => [
      name,
      () => x[name](name === "reshape" ? [4] : undefined, ...tooMany),
    ]),
    ...[...methodsOf(Module.prototype), "forward"].map((name) => [name, () => layer[name](...tooMany)]),
  ];
  expect(lenient(calls)).toEqual([]);
});

test("every layer refuses an unknown option when it is made, and an argument too many", () => {
  const counts = { Linear: 2, Embedding: 2, GroupNorm: 2, MultiheadAttention: 2, LSTM: 2, GRU: 2 };
  const layers = functionsOf(nn).filter(
    (entry) => isLayer(entry) && !["Sequential", "PackedMatrix"].includes(entry[0]),
  );
  expect(layers.length).toBeGreaterThan(25);
  const calls = layers.flatMap(([name, Layer]) => {
    const sizes = Array(counts[name] ?? (/Conv/.test(name) ? 3 : /Norm|Pool/.test(name) ? 1 : 0)).fill(2);
    return [
      [name, () => new Layer(...sizes, { bogus: 1 })],
      [name, () => new Layer(...sizes, ...tooMany)],
      [name, () => new Layer(...sizes).forward(x, ...tooMany)],
    ];
  });
  // It has no public constructor.
  calls.push(["PackedMatrix.from", () => nn.PackedMatrix.from(x, ...tooMany)]);
  calls.push(["PackedMatrix", () => nn.PackedMatrix.from(x).forward(x, ...tooMany)]);
  expect(lenient(calls)).toEqual([]);
});

test.each([
  [() => new ReLU(true), "ReLU: there is an argument too many: true"],
  [() => x.scatter(0, weft.zeros([1, 1], { dtype: "int32" }), 1, { reduce: "add" }), 'unknown option "reduce"'],
  [() => x.max(x, { keepdim: true }), 'max: unknown option "keepdim"'],
  [() => new Linear(2, 2).to(x.device, "float16"), 'to: there is an argument too many: "float16"'],
  [() => new Linear(2, 2).parameters({ recurse: false }), 'unknown option "recurse"'],
])("%# is refused", (attempt, message) => expect(attempt).toThrow(message));

test("an op can still be the callback of map and reduce, and be given empty options", async () => {
  const doubled = x.add(x);
  expect(await [doubled, doubled].map(F.silu).map(weft.ceil).reduce(weft.mul).relu({}).sum().item()).toBe(16);
});
