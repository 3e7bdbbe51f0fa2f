import { printProgram } from "@weft/codegen";
import { inspect, stats, tensor } from "@weft/tensor";
import { graphRewrite, metadataOf, trace } from "@weft/uop";
import { traceToHtml } from "@weft/viz";
import { describe, expect, test } from "vitest";
import { Nodes } from "../dist/page/graph.js";
import { dataOf, mnistPage, rules, smallTrace, x } from "./traces.js";

const matrix = (size) => tensor(new Float32Array(size * size).fill(1), { shape: [size, size] });
const namesOf = ({ sections }) => sections.map(({ stages }) => stages.map(({ name }) => name).join(" > "));
const STAGES = [
  expect.stringMatching(/^tensor graph > .*fuse$/),
  expect.stringMatching(/^kernel > .*split > .*expand > .*source$/),
];

describe("the trace of a tensor program", () => {
  test("goes from the tensor graph, through the transforms, to the source", async () => {
    const product = matrix(24).matmul(matrix(24));
    const [{ source }] = inspect(product);
    const traced = trace(() => product.data());
    expect(namesOf(traced)).toEqual(STAGES);
    expect(printProgram(traced.sections[1].stages.at(-1).program)).toBe(source);
    expect(await traced.result).toEqual(new Float32Array(24 * 24).fill(24));
  });

  test("has a kernel that was compiled for another plan", async () => {
    await matrix(16).matmul(matrix(16)).data();
    const product = matrix(16).matmul(matrix(16));
    const before = stats().kernelsCompiled;
    const traced = trace(() => product.matmul(matrix(16)).data());
    expect(namesOf(traced)).toEqual([...STAGES, STAGES[1]]);
    await traced.result;
    // Two kernels are in the trace, so at least one of them came from the cache.
    expect(stats().kernelsCompiled - before).toBeLessThan(2);
  });

  test("says which tensor op a kernel's nodes came from", () => {
    const { sections } = trace(() => inspect(matrix(12).matmul(matrix(12)).relu()));
    const [kernel] = sections[1].stages[0].graphs;
    const ops = kernel.toposort().flatMap((node) => metadataOf(node).op ?? []);
    expect(ops).toEqual(expect.arrayContaining(["contract", "relu"]));
  });

  test("has every stage through inspect, whatever has run before", async () => {
    await matrix(32).matmul(matrix(32)).data();
    expect(namesOf(trace(() => inspect(matrix(32).matmul(matrix(32)))))).toEqual(STAGES);
  });
});

describe("replaying rewrites", () => {
  test.each(["bottom-up", "top-down"])("leads from the given graph to the result, %s", (direction) => {
    const given = x.add(0).add(x.add(0)).add(0).maximum(x.neg().add(x.neg()));
    const data = dataOf(traceToHtml(trace(() => graphRewrite(given, rules, { direction }))));
    const nodes = new Nodes(data);
    const snapshots = data.rewrites.map((_, position) => nodes.snapshot(position));
    expect(snapshots).toHaveLength(4);
    expect([...snapshots.map(({ oldRoot }) => oldRoot), data.stages[0].roots[0]]).toEqual([
      data.rewrites[0][3],
      ...snapshots.map(({ newRoot }) => newRoot),
    ]);
  });

  test("ends at the result of each simplification in a training step", () => {
    const data = dataOf(mnistPage());
    const nodes = new Nodes(data);
    const stages = data.stages.filter(({ name, first, end }) => name === "simplify" && end > first);
    expect(stages.length).toBeGreaterThan(20);
    expect(stages.map(({ end }) => nodes.snapshot(end - 1).newRoot)).toEqual(stages.map(({ roots }) => roots[0]));
  });
});

test("a page names rules' files, but not where the project lies", () => {
  const html = traceToHtml(smallTrace());
  expect(dataOf(html).rules[0].definedAt).toMatch(/^packages\/viz\/test\/traces\.js:\d+:\d+$/);
});

test.each([undefined, {}, Promise.resolve()])("%o is not a trace", (value) => {
  expect(() => traceToHtml(value)).toThrow("traceToHtml: expected what `trace` of @weft/uop returns");
});
