import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadOnnx, OnnxError } from "@weft/onnx";
import { loadProgram } from "@weft/run";
import { tensor, zeros } from "@weft/tensor";
import { afterAll, describe, expect, test } from "vitest";
import { bytesOf, floats, graph, model, node } from "./support/build.mjs";

const adding = (w, rest = {}) => model({ nodes: [node("Add", "x w", "y")], initializers: { w }, ...rest });
const stored = (fields, shape = [2]) => ({ dtype: "float32", shape, fields });
const text = (content) => new TextEncoder().encode(content);

function external(entries) {
  return adding(
    stored({ dataLocation: 1, externalData: Object.entries(entries).map(([key, value]) => ({ key, value })) }),
  );
}

const lacking = model({
  nodes: [
    node("StringSplit", "x", "a"),
    node("If", "a", "b", { then_branch: graph({ outputs: { c: null }, nodes: [node("com.example.Odd", "x", "c")] }) }),
    node("StringSplit", "b", "d"),
    node("Cast", "d", "y", { to: 17 }),
    node("Constant", "", "word", { value_string: "warp" }),
  ],
});

test("a model says what it takes and gives, and keeps nothing of the caller's bytes", async () => {
  const inputs = { x: ["float32", ["batch", null, -1, 2]], w: ["float32", [2]] };
  const bytes = adding(floats([1, 2]), { inputs });
  const loaded = await loadOnnx(bytes.buffer);
  bytes.fill(0);
  const plain = (infos) => infos.map((info) => ({ ...info, dtype: info.dtype.name }));
  expect(plain(loaded.inputs)).toEqual([{ name: "x", dtype: "float32", shape: ["batch", null, null, 2] }]);
  expect(plain(loaded.outputs)).toEqual([{ name: "y", dtype: "float32", shape: null }]);
  expect([...(await (await loaded.run({ x: zeros([1, 1, 1, 2]) })).y.data())]).toEqual([1, 2]);
});

test("float16 that is listed as bits loads", async () => {
  const w = { dtype: "float16", shape: [2], fields: { int32Data: [0x3c00, 0xc000] } };
  expect(await (await loadOnnx(adding(w))).initializers.w.toArray()).toEqual([1, -2]);
});

test("everything unsupported is listed at once, with its nodes", async () => {
  const error = await loadOnnx(lacking).catch((reason) => reason);
  expect(error.unsupported).toEqual([
    { what: "operator StringSplit", where: ["a", "d"] },
    { what: "operator com.example.Odd", where: ["c"] },
    { what: "type float8e4m3fn", where: ["y"] },
    { what: "type string", where: ["word"] },
  ]);
  expect(error.message).toContain('operator StringSplit, at "a", "d"');
});

test.each([
  [{}, /"x" must be float32 \[n, 2\], but is missing/],
  [{ X: zeros([1, 2]) }, /no input "X"; its inputs are "x" \(float32 \[n, 2\]\)/],
  [{ x: zeros([1, 3]) }, /must be float32 \[n, 2\], but has the shape \[1, 3\]/],
  [{ x: zeros([2]) }, /but has the shape \[2\]/],
  [{ x: zeros([1, 2], { dtype: "int32" }) }, /must be float32 \[n, 2\], but is int32/],
  [{ x: new Float32Array(2) }, /in a tensor, but is/],
  [zeros([1, 2]), /expected an object of tensors by name/],
])("a wrong input says what was expected: %#", async (given, message) => {
  const loaded = await loadOnnx(adding(floats([1, 2]), { inputs: { x: ["float32", ["n", 2]] } }));
  await expect(loaded.run(given)).rejects.toThrow(message);
  expect(() => loaded.forward(given)).toThrow(message);
});

const calling = (name, ...callees) => ({
  ...{ domain: "local", name, input: ["a"], output: ["v0"] },
  node: callees.map((callee, i) => node(callee, "a", `v${i}`)),
});
const ladder = (depth, width) =>
  model({
    nodes: [node("local.f0", "x", "y")],
    functions: Array.from({ length: depth }, (_, i) =>
      calling(`f${i}`, ...Array(width).fill(i + 1 < depth ? `local.f${i + 1}` : "Relu")),
    ),
  });
const nested = (depth) =>
  depth === 0 ? [] : [node("If", "x", "y", { then_branch: graph({ outputs: { y: null }, nodes: nested(depth - 1) }) })];

test.each([
  ["an empty file", () => new Uint8Array(), /is empty/],
  [
    "a Git LFS pointer",
    () => text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
    /Git LFS pointer/,
  ],
  ["an HTML page", () => text("\ufeff\n\n<!DOCTYPE html><title>404</title>"), /HTML page/],
  [
    "a cycle",
    () => model({ nodes: [node("Add", "x y", "a"), node("Relu", "a", "y")] }),
    /has a cycle: the Relu node "y"/,
  ],
  [
    "a recursive function",
    () => model({ nodes: [node("local.f", "x", "y")], functions: [calling("f", "local.f")] }),
    /"f" calls itself/,
  ],
  ["an undefined name", () => model({ nodes: [node("Add", "x q", "y")] }), /uses "q", which nothing defines/],
  ["a name defined twice", () => model({ nodes: [node("Neg", "x", "y"), node("Abs", "x", "y")] }), /defined twice/],
  [
    "too few bytes",
    () => adding(stored({ rawData: new Uint8Array(7) })),
    /"w" is float32 of shape \[2\], which takes 8 bytes, but has 7/,
  ],
  ["too many values", () => adding(stored({ floatData: [1, 2, 3] })), /takes 2 values, but has 3/],
  ["a vast tensor", () => adding(stored({}, [2 ** 20, 2 ** 20])), /past the limit of 2147483647 elements/],
  ["a negative size", () => adding(stored({}, [-1])), /has the shape \[-1\]/],
  ["deep graphs", () => model({ nodes: nested(80) }), /nest past the limit of 64/],
  ["deep calls", () => ladder(80, 1), /nest past the limit of 64/],
  ["calls that multiply", () => ladder(30, 4), /past the limit of 500000 nodes/],
])("%s is refused with the cause", async (_, bytes, message) => {
  const loading = loadOnnx(bytes());
  await expect(loading).rejects.toThrow(OnnxError);
  await expect(loading).rejects.toThrow(message);
});

test("a file that is cut anywhere in what it needs is refused", async () => {
  const bytes = adding(floats([1, 2]));
  // After the graph comes ONNX's own opset, in 6 bytes, and then three that this model does not use.
  const needed = Buffer.from(bytes).indexOf("com.microsoft") - 4;
  for (let end = 1; end < needed; end++) await expect(loadOnnx(bytes.subarray(0, end))).rejects.toThrow(/cut short/);
});

test("a path in place of bytes says so", () => expect(loadOnnx("model.onnx")).rejects.toThrow(/read the file first/));

describe("external data", () => {
  const file = Uint8Array.of(9, ...bytesOf(floats([3, 4])));

  test("comes through the caller's function alone", async () => {
    const [bytes, asked] = [external({ location: "../weights.bin", offset: "1" }), []];
    await expect(loadOnnx(bytes)).rejects.toThrow(/external data \("..\/weights.bin"\); pass { externalData }/);
    const loaded = await loadOnnx(bytes, { externalData: async (location) => asked.push(location) && file });
    expect([asked, await (await loaded.run({ x: tensor(1) })).y.toArray()]).toEqual([["../weights.bin"], [4, 5]]);
  });

  test.each([
    ["a Blob", (bytes) => new Blob([bytes])],
    ["a Response", (bytes) => new Response(bytes)],
  ])("is read from %s, in any order and with bytes that tensors share", async (_, wrap) => {
    const at = (offset) =>
      stored({
        dataLocation: 1,
        externalData: Object.entries({ location: "w.bin", offset }).map(([key, value]) => ({ key, value })),
      });
    const initializers = { a: at("1201"), b: at("1"), c: at("5"), d: at("1") };
    const bytes = model({ nodes: [node("Sum", "x a b c d", "y")], initializers });
    const weights = Uint8Array.of(9, ...bytesOf(floats(Array.from({ length: 302 }, (_, i) => i + 1))));
    const loaded = await loadOnnx(bytes, { externalData: () => wrap(weights) });
    expect(await (await loaded.run({ x: tensor(0) })).y.toArray()).toEqual([301 + 1 + 2 + 1, 302 + 2 + 3 + 2]);
  });

  test.each([
    [{ offset: "4" }, file, /ends at byte 12 of "w.bin", which has 9/],
    [{ offset: "-1" }, file, /has the external offset "-1"/],
    [{ length: "4" }, file, /takes 8 bytes, but has 4/],
    [{}, text("version https://git-lfs.github.com/spec/v1"), /"w.bin" is a Git LFS pointer/],
    [{}, undefined, /"w.bin": expected the file's bytes, a Blob or a Response/],
    [{ offset: "4" }, new Response(file), /ends at byte 12 of "w.bin"/],
  ])("is checked: %o", (entries, given, message) =>
    expect(loadOnnx(external({ location: "w.bin", ...entries }), { externalData: () => given })).rejects.toThrow(
      message,
    ),
  );
});

describe("weft-onnx", () => {
  const root = mkdtempSync(join(tmpdir(), "weft-onnx-"));
  const cwd = join(root, "models");
  mkdirSync(cwd);
  for (const folder of [root, cwd]) writeFileSync(join(folder, "w.bin"), bytesOf(floats([3, 4])));
  afterAll(() => rmSync(root, { recursive: true }));

  function run(bytes, ...args) {
    writeFileSync(join(cwd, "m.onnx"), bytes);
    const command = fileURLToPath(new URL("../bin/weft-onnx.js", import.meta.url));
    return spawnSync(process.execPath, [command, "m.onnx", ...args], { cwd, encoding: "utf8" });
  }

  test("describes and times a model", () => {
    const { stdout, status } = run(external({ location: "w.bin" }), "--bench", "--shape", "x=3x2", "--runs", "2");
    expect(stdout).toMatch(
      /Inputs\n {2}x {2}float32.*Outputs.*Add {2}1.*w\.bin.*Unsupported\n {2}none.*\[3, 2\].*median of 2/s,
    );
    expect(status).toBe(0);
  });

  test("lists what is unsupported", () => {
    const { stdout, status } = run(lacking);
    expect([status, stdout]).toEqual([1, expect.stringContaining('operator com.example.Odd, at "c"')]);
  });

  test("writes no file unless it exports", () => {
    const bytes = external({ location: "w.bin" });
    const attempts = [
      ["--bench", "--runs", "1"],
      ["-o", "m.onnx"],
      ["--export", "m.onnx", "--shape", "x=2"],
    ];
    for (const [i, args] of attempts.entries()) {
      expect(run(bytes, ...args).status).toBe(i === 0 ? 0 : 2);
      const files = readdirSync(cwd)
        .toSorted()
        .map((name) => [name, new Uint8Array(readFileSync(join(cwd, name)))]);
      expect(files).toEqual([
        ["m.onnx", bytes],
        ["w.bin", bytesOf(floats([3, 4]))],
      ]);
    }
  });

  test("exports a model with its types, a range of sizes and a switch built in", async () => {
    const branch = (operator) => graph({ outputs: { c: null }, nodes: [node(operator, "x", "c")] });
    const bytes = model({
      inputs: { x: ["float32", ["*/ n", 2]], flip: ["bool", []] },
      outputs: { y: "float32" },
      nodes: [node("If", "flip", "y", { then_branch: branch("Neg"), else_branch: branch("Abs") })],
    });
    const [program, wasm] = [join(root, "m.weft"), join(root, "m.wasm")];
    expect(run(bytes, "--export", program).stderr).toMatch(/depends on data.*--fill fixes an input/s);
    expect(run(bytes, "--export", program, "--wasm", wasm, "--fill", "flip=1", "--dim", "*/ n=1..3").status).toBe(0);
    const loaded = await loadProgram(readFileSync(program), { module: new WebAssembly.Module(readFileSync(wasm)) });
    const { y } = await loaded.run({ x: { data: Float32Array.of(1, -2, 3, 4), shape: [2, 2] } });
    expect(y).toEqual({ data: Float32Array.of(-1, 2, -3, -4), shape: [2, 2], dtype: "float32" });
    await expect(loaded.run({ x: { data: new Float32Array(8), shape: [4, 2] } })).rejects.toThrow("from 1 to 3");
    const declaration = readFileSync(`${program}.d.ts`, "utf8");
    expect(declaration).toMatch(/Inputs \{\n {2}\/\*\* float32 .*\n {2}readonly "x": Input<Float32Array>;\n\}/);
    expect(declaration.split("*/")).toHaveLength(3);
  });

  test("exports a model that takes only long inputs, with a filled one that follows their length", async () => {
    const branch = (...nodes) => graph({ outputs: { c: null }, nodes });
    const bytes = model({
      inputs: { x: ["float32", ["n"]], mask: ["float32", ["n"]] },
      outputs: { y: "float32" },
      nodes: [
        node("Size", "x", "size"),
        node("Constant", [], "least", { value_int: 100 }),
        node("Less", ["size", "least"], "short"),
        node("If", "short", "y", {
          then_branch: branch(node("Transpose", "x", "c", { perm: [1, 0] })),
          else_branch: branch(node("ReduceSum", "mask", "c")),
        }),
      ],
    });
    const program = join(root, "long.weft");
    expect(run(bytes, "--export", program, "--fill", "mask=2").stderr).toBe("");
    const loaded = await loadProgram(readFileSync(program));
    const runWith = (n) => loaded.run([{ data: new Float32Array(n), shape: [n] }]);
    expect((await runWith(150))[0].data).toEqual(Float32Array.of(300));
    await expect(runWith(99)).rejects.toThrow("Transpose");
  });

  test("times a model that takes and gives strings", () => {
    const bytes = model({
      inputs: { x: ["string", ["n", 2]] },
      outputs: { y: "string" },
      nodes: [node("Identity", "x", "y")],
    });
    const { stdout, status } = run(bytes, "--bench", "--runs", "1");
    expect([status, stdout]).toEqual([0, expect.stringMatching(/x {2}strings \[n, 2\].*median of 1/s)]);
  });

  test("reads no weights from outside the model's folder", () => {
    const { stderr, status } = run(external({ location: "../w.bin" }), "--bench");
    expect([status, stderr]).toEqual([2, expect.stringContaining("outside the model's folder")]);
  });
});
