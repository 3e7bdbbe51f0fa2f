// Turns LLVM IR for an NVIDIA GPU into IR for this processor. Only calls change: each of NVIDIA's intrinsics goes to
// `gpu_intrinsic` in gpu.c, with its operands and results in arrays of 8-byte slots.

const TYPE = /<\d+ x \w+>|ptr(?: addrspace\(\d\))?|\b(?:i\d+|half|float|double)\b/g;

/** The types in a list of parameters or results. Attributes such as `range(i32 0, 8)` hold types of their own. */
const typesIn = (list: string) => list.replace(/\b(?!addrspace)\w+\([^)]*\)|%[\w.]+/g, "").match(TYPE) ?? [];

const text = (name: string, value: string) =>
  `@"${name}" = private constant [${value.length + 1} x i8] c"${value}\\00"`;

const slot = (array: string, i: number) => `%${array}${i} = getelementptr i64, ptr %${array}, i64 ${i}`;

function intrinsic(returned: string, name: string, parameters: string) {
  const [results, operands] = [typesIn(returned), typesIn(parameters)];
  const isStruct = returned.includes("{");
  const type = isStruct ? `{ ${results.join(", ")} }` : (results[0] ?? "void");
  const gathered = results.map(
    (each, i) => `%all${i + 1} = insertvalue ${type} ${i ? `%all${i}` : "poison"}, ${each} %result${i}, ${i}`,
  );
  return [
    text(`name.${name}`, name),
    `define ${type} @gpu.${name}(${operands.map((each, i) => `${each} %operand${i}`).join(", ")}) {`,
    "%in = alloca [32 x i64]",
    "%out = alloca [8 x i64]",
    ...operands.flatMap((each, i) => [slot("in", i), `store ${each} %operand${i}, ptr %in${i}`]),
    `call void @gpu_intrinsic(ptr @"name.${name}", ptr %in, ptr %out)`,
    ...results.flatMap((each, i) => [slot("out", i), `%result${i} = load ${each}, ptr %out${i}`]),
    ...(isStruct ? gathered : []),
    `ret ${type} ${isStruct ? `%all${results.length}` : results.length > 0 ? "%result0" : ""}`,
    "}",
  ].join("\n");
}

/** A function that takes a kernel's parameters as CUDA passes them, in an array of pointers. */
function entry(name: string, parameters: string) {
  const types = typesIn(parameters);
  return [
    text(`name.${name}`, name),
    `define void @"entry.${name}"(ptr %in) {`,
    ...types.flatMap((type, i) => [
      slot("in", i),
      `%at${i} = load ptr, ptr %in${i}`,
      `%v${i} = load ${type}, ptr %at${i}`,
    ]),
    `call void @"${name}"(${types.map((type, i) => `${type} %v${i}`).join(", ")})`,
    "ret void",
    "}",
  ].join("\n");
}

/** The kernels for this processor, with a `main` that calls the host function on so many files. */
export function retarget(ir: string, files: number): string {
  const kernels = [...ir.matchAll(/^define .*ptx_kernel void @"?([\w$]+)"?\((.*)\).*\{$/gm)];
  const indices = [...Array(files).keys()];
  const portable = ir
    .replace(/^(target |attributes #).*$/gm, "")
    .replace(/^((?:define|declare| {2}).*) #\d+/gm, "$1")
    .replaceAll("ptx_kernel ", "")
    .replace(/^declare (.*) @llvm\.nvvm\.([\w.]+)\((.*)\)$/gm, (_, ...parts) => intrinsic(...parts))
    .replaceAll("@llvm.nvvm.", "@gpu.")
    // libdevice's functions have the names of the C library's.
    .replaceAll("@__nv_", "@")
    .replaceAll("@vprintf(", "@gpu_printf(")
    .replaceAll('@"dynamic$shared"', "@gpu_shared");
  return [
    portable,
    ...kernels.map(([, name, parameters]) => entry(name, parameters)),
    "declare void @gpu_intrinsic(ptr, ptr, ptr)",
    "declare void @gpu_register(ptr, ptr)",
    "declare ptr @gpu_argument(i32)",
    "declare void @gpu_finish()",
    `declare void @_mlir_ciface_run(${indices.map(() => "ptr").join(", ")})`,
    "define i32 @main() {",
    ...kernels.map(([, name]) => `call void @gpu_register(ptr @"name.${name}", ptr @"entry.${name}")`),
    ...indices.map((i) => `%file${i} = call ptr @gpu_argument(i32 ${i})`),
    `call void @_mlir_ciface_run(${indices.map((i) => `ptr %file${i}`).join(", ")})`,
    "call void @gpu_finish()",
    "ret i32 0",
    "}",
  ].join("\n");
}
