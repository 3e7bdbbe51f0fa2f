import { runInNewContext } from "node:vm";
import { Dropout, Linear, loadSafetensors, Module, SGD, saveSafetensors, shardModule } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { GradientError, jit, ones, randn, tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";

class Holder extends Module {}
const holding = (fields) => Object.assign(new Holder(), fields);
const layer = () => new Linear(1, 1, { bias: false });
const names = (module) => module.namedParameters().map(([name]) => name);
const throughFile = async (state) => loadSafetensors(await saveSafetensors(state)).tensors;

test.each([
  ["a plain object", (a) => ({ a }), "heads.a"],
  ["an object with no prototype", (a) => Object.assign(Object.create(null), { a }), "heads.a"],
  ["an object of another realm", (a) => runInNewContext("({ a })", { a }), "heads.a"],
  ["a map", (a) => new Map([["a", a]]), "heads.a"],
  ["a map of another realm", (a) => runInNewContext("new Map([[7, a]])", { a }), "heads.7"],
  ["a mix", (a) => [{ b: new Map([["c", [null, a]]]) }], "heads.0.b.c.1"],
])("a layer in %s is trained, saved, loaded, moved and put in eval mode", async (_, wrap, key) => {
  const [a, b] = [layer(), layer()];
  const [model, other] = [a, b].map((each) => holding({ heads: wrap(each) }));
  expect(model.namedModules().map(([name]) => name)).toEqual(["", key]);
  expect(Object.keys(model.stateDict())).toEqual([`${key}.weight`]);
  const before = await a.weight.item();
  a.forward(ones([1])).backward();
  new SGD(model.parameters(), { lr: 1 }).step();
  other.loadStateDict(await throughFile(model.stateDict()));
  expect(await b.weight.item()).toBe(Math.fround(before - 1));
  expect(() => other.loadStateDict({})).toThrow(`${key}.weight is missing`);
  model.eval().to("float64");
  expect([a.training, a.weight.dtype.name]).toEqual([false, "float64"]);
});

test("tensors in dicts have PyTorch's order, and are sharded by their keys", async () => {
  const model = holding({ heads: { a: new Linear(2, 2) }, last: layer(), stats: new Map([["mean", zeros([2])]]) });
  expect(Object.keys(model.stateDict())).toEqual(["stats.mean", "heads.a.weight", "heads.a.bias", "last.weight"]);
  const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
  shardModule(model, devices, { dims: { "heads.a.weight": 0 } });
  expect(model.stats.get("mean").device.name).toBe("mesh(wasm, wasm)");
  expect(model.heads.a.weight.device).toBe(model.last.weight.device);
});

test("a dict that only lists layers changes no parameter's place, and a checkpoint without its keys loads", () => {
  const [a, b] = [layer(), layer()];
  const model = holding({ byName: { b }, a, b });
  expect(names(model)).toEqual(["a.weight", "b.weight"]);
  expect(model.loadStateDict(holding({ a, b }).stateDict())).toEqual({ missingKeys: [], unexpectedKeys: [] });
});

test("cycles and long chains of plain data end, and a shared dict has both its keys", () => {
  const nodes = Array.from({ length: 30 }, () => ({ weight: ones([1], { requiresGrad: true }), neighbours: [] }));
  for (const node of nodes) node.neighbours.push(...nodes);
  let chain = null;
  for (let i = 0; i < 20_000; i++) chain = { left: chain, right: chain };
  const shared = { a: layer() };
  const model = holding({ nodes, chain, one: shared, two: shared, device: nodes[0].weight.device });
  shared.a.context = { model };
  expect(model.parameters()).toHaveLength(31);
  expect(Object.keys(model.stateDict()).slice(-2)).toEqual(["one.a.weight", "two.a.weight"]);
});

class Helper {
  constructor(readonly part) {}
}

test.each([
  [() => new Set([layer()]), "heads.<item>.weight has no key, since it is in a Set"],
  [() => new Map([[{ id: 1 }, layer()]]), "a Map with the key { id }"],
  [() => new Map([[layer(), 1]]), "the keys of a Map"],
  [() => new Helper([layer()]), "heads.part.0.weight has no key, since it is in an instance of Helper"],
  [() => ({ "a.b": layer(), a: { b: layer() } }), 'the key "heads.a.b.weight" is used twice'],
  [() => new Map().set(1, layer()).set("1", layer()), 'the key "heads.1.weight" is used twice'],
])("what has no key of its own throws: %#", (make, message) => {
  const model = holding({ heads: make() });
  expect(() => model.parameters()).toThrow(message);
  expect(() => model.stateDict()).toThrow(message);
});

test("a set or an instance may hold what has a key elsewhere, or what is not trained", () => {
  const [a, drop] = [layer(), new Dropout()];
  const optimizer = new SGD(a.parameters());
  const model = holding({ a, frozen: new Set([a, drop]), optimizer, helper: new Helper(ones([1])) }).eval();
  expect([Object.keys(model.stateDict()), drop.training]).toEqual([["a.weight"], false]);
});

test.each([
  ["parameters", (model) => model.parameters()],
  ["stateDict", (model) => model.stateDict()],
  ["loadStateDict", (model) => model.loadStateDict({}, { strict: false })],
  ["to", (model) => model.to("float64")],
])("%s throws at a field that was computed from a leaf which is not held, also after backward", (name, call) => {
  const w = randn([2], { requiresGrad: true }).mul(0.02).add(1);
  const model = holding({ inner: holding({ a: layer(), dict: { w } }) });
  expect(() => call(model)).toThrow(GradientError);
  w.mul(model.inner.a.weight).sum().backward();
  expect(() => call(model)).toThrow(new RegExp(`^${name}: inner.dict.w was computed .*requiresGrad_\\(\\)`));
});

test("results of a module's own parameters may be kept, before backward and after", () => {
  const model = holding({ a: layer(), b: layer() });
  model.b.seen = { input: model.a.forward(ones([1])) };
  model.last = model.b.forward(model.b.seen.input);
  expect(names(model)).toEqual(["a.weight", "b.weight"]);
  model.last.backward();
  expect(Object.keys(model.stateDict())).toEqual(["a.weight", "b.weight"]);
  expect(jit(() => model.a.weight.mul(model.stateDict()["b.weight"]))().shape).toEqual([1, 1]);
});

test("a buffer that is updated in place from a result stays a buffer", async () => {
  const model = holding({ a: layer(), mean: zeros([1]) });
  expect(names(model)).toEqual(["a.weight"]);
  model.mean.add_(model.a.forward(ones([1])));
  expect(names(model)).toEqual(["a.weight"]);
  expect(await model.stateDict().mean.item()).toBe(await model.a.weight.item());
});

function tied() {
  const model = holding({ wte: layer(), lm_head: layer() });
  model.lm_head.weight = model.wte.weight;
  return model;
}

test.each(["wte.weight", "lm_head.weight"])("tied weights load from %s alone", async (key) => {
  const model = tied();
  expect(model.loadStateDict({ [key]: tensor([[3]]) })).toEqual({ missingKeys: [], unexpectedKeys: [] });
  expect(await model.lm_head.weight.item()).toBe(3);
  expect(() => model.loadStateDict({})).toThrow("wte.weight is missing; lm_head.weight is missing");
});

test("tied weights load from two keys only if those agree", async () => {
  const model = tied();
  for (const value of [Number.NaN, 2]) {
    model.loadStateDict({ "wte.weight": tensor([[value]]), "lm_head.weight": tensor([[value]], { dtype: "float64" }) });
    expect(await model.wte.weight.item()).toBe(value);
  }
  model.loadStateDict({ "wte.weight": tensor([[1]]), "lm_head.weight": tensor([[5]]) });
  await expect(model.wte.weight.item()).rejects.toThrow("wte.weight and lm_head.weight are one tensor");
});
