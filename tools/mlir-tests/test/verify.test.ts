// mlir-opt judges what is rendered: it verifies a module as it reads it, and then lowers it to PTX.
import { readFileSync } from "node:fs";
import { reference, verifyProgram } from "@weft/codegen";
import { mlirRenderer } from "@weft/codegen/mlir";
import { customKernel, inspect, inspectPlan, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { everyPrimitive, workloadsOn } from "../support/programs.ts";
import { productsOf, sparseRenderer } from "../support/sparse.ts";
import { describeWith, lowerForNvidia, runTool } from "../support/tools.ts";

const renderer = mlirRenderer();
const workloads = workloadsOn(reference());
const ptxOf = (source: string) => String(lowerForNvidia(source, "isa").kernels);
const opsIn = (text: string) => [...new Set(text.match(/(?<![!#{\w])gpu\.\w+/g))].sort();
const planned = (name: string, { renderPlan, ...rest } = renderer) =>
  renderPlan(inspectPlan(workloads[name](), { renderer: rest })).source;

describeWith(["mlir-opt-22"], "MLIR's verifier and its pipeline to PTX", () => {
  test.each([
    ["matmul", ["fma.rn.f32", "ld.shared", "bar.sync"]],
    ["matmul of float16", ["wmma.mma.sync"]],
    ["convolution", ["fma.rn.f32"]],
    ["softmax", ["shfl.sync", "max.NaN.f32"]],
    ["variance", ["shfl.sync"]],
    ["cumsum", ["add.rn.f32"]],
  ])("take the kernels of %s", (name, instructions) => {
    const kernels = inspect(workloads[name](), { renderer });
    const texts = kernels.map(({ source }) => ptxOf(source));
    for (const [i, ptx] of texts.entries()) expect(ptx).toContain(`.entry ${kernels[i].name}(`);
    for (const instruction of instructions) expect(texts.join()).toContain(instruction);
    expect(texts.join()).not.toContain(".extern .func");
  });

  test("take a kernel with every primitive, in clusters", () => {
    verifyProgram(everyPrimitive, renderer.target);
    const ptx = ptxOf(mlirRenderer({ cluster: 2 }).render(everyPrimitive).source);
    const shuffles = ["bfly", "up", "down", "idx"].map((mode) => `shfl.sync.${mode}`);
    const others = ["%tid.x", "%laneid", "%clusterid.x", ".extern .shared", "bar.sync", "atom.", "wmma.mma", "vprintf"];
    for (const instruction of [...shuffles, ...others]) expect(ptx).toContain(instruction);
  });

  test("take a while loop that carries a matrix, and atomic floats", () => {
    const op = customKernel({
      define(k, a) {
        const [out, total] = [k.output([16, 16], "float32"), k.output([1], "float32", { atomic: true })];
        k.grid([1], { threads: 32 });
        const product = k.matrix("result", [16, 16], "float32");
        const left = k.variable(a.load(0));
        k.while(
          () => left.gt(0),
          () => {
            product.add(left);
            k.while(
              () => total.load(0).lt(left),
              () => total.atomic("add", 0, 1),
            );
            left.set(left.sub(1));
          },
        );
        product.store(out, 0);
        return out;
      },
    });
    const { source } = inspect(op(tensor([2])), { renderer }).at(-1);
    for (const text of ["scf.while", "cf.cond_br"]) expect(source).toContain(text);
    expect(ptxOf(source)).toMatch(/atom\.[\w.]*add\.f32/);
  });

  test("take a host function", () => {
    const { host } = lowerForNvidia(planned("scatter onto zeros", mlirRenderer({ cluster: 4 })), "isa");
    for (const call of ["MemAlloc", "Memcpy", "Memset32", "StreamSynchronize", "MemFree"]) {
      expect(host).toContain(`llvm.call @mgpu${call}(`);
    }
    expect(host).toMatch(/gpu.launch_func .* clusters in /);
  });

  test("verify the ops for subgroups' ids, which they cannot lower", () => {
    const { source } = mlirRenderer({ subgroupIds: true, subgroupSize: 64 }).render(everyPrimitive);
    expect(runTool("mlir-opt-22", [], source)).toContain("gpu.num_subgroups");
  });

  test("refuse a module that is wrong", () => {
    expect(() => ptxOf(renderer.render(everyPrimitive).source.replace("arith.muli", "arith.mulf"))).toThrow("mulf");
  });
});

test("the manual lists just the ops that are rendered", async () => {
  const manual = readFileSync(new URL("../../../docs/mlir.md", import.meta.url), "utf8");
  const listed = (status: string) => opsIn(manual.match(new RegExp(`^\\| ${status} .*`, "gm")).join());
  const rendered = (options) => mlirRenderer(options).render(everyPrimitive).source;
  const sparse = sparseRenderer.renderPlan(inspectPlan(await productsOf(), { renderer: sparseRenderer })).source;
  const run = opsIn([rendered({}), rendered({ cluster: 2 }), planned("scatter onto zeros"), sparse].join());
  expect(listed("run")).toEqual(run);
  expect(listed("only verified")).toEqual(opsIn(rendered({ subgroupIds: true })).filter((op) => !run.includes(op)));
  expect(listed("not emitted").filter((op) => run.includes(op))).toEqual([]);
});
