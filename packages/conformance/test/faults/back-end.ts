// A back end that has every part, and the planting of a fault in it.
//
// A fault is `{ name, likely, node?, statement?, runtime? }`. `likely` matches the checks that should catch it, `node`
// and `statement` give what to run in place of one of those, or undefined, and `runtime` gives methods that replace the
// runtime's own. Rules leave out only what changes no result, and each says why.
import { reference } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { intrinsic, UOp } from "@weft/uop";
import { aluOps, mapGraph } from "@weft/uop/internal";

export const types = Object.values(dtypes).filter(({ bits }) => bits > 0);
export const narrowIntegers = types.filter(({ kind, bits }) => kind.endsWith("signed") && bits < 32);
export const LANES = 4;

export const matrices = [
  { input: dtypes.float16, result: dtypes.float32, rows: 8, columns: 4, depth: 2 },
  { input: dtypes.int8, result: dtypes.int32, rows: 4, columns: 4, depth: 4 },
];

export const intrinsics = [
  intrinsic("root_of_product", [dtypes.float32, dtypes.float32], (x, y) => x.mul(y).sqrt(), { ulps: 4 }),
  intrinsic("shift_and_add", [dtypes.uint32, dtypes.uint32, dtypes.uint32], (x, y, z) => x.shl(y).add(z)),
];

const target = {
  intrinsics,
  vectors: { lanes: LANES, dtypes: types, ops: aluOps, widens: narrowIntegers, registers: 16 },
  workgroups: {
    maxThreads: 64,
    globalIds: true,
    reduces: types,
    floatAtomics: true,
    launchSizedLocals: true,
    subgroups: { minSize: 4, maxSize: 8, dtypes: types, numbered: true, matrices },
  },
  whileLoops: true,
  prints: true,
};

export const withRuntime = (device, change) => ({
  ...device,
  runtime: Object.assign(Object.create(device.runtime), change(device.runtime)),
});

/** The reference device, with every optional method. */
export const completeDevice = () =>
  withRuntime(reference({ target }), (runtime) => ({
    release(kernel) {
      kernel.isReleased = true;
    },
    run(launches) {
      if (launches.some(({ kernel }) => kernel.isReleased)) throw new Error("this kernel was released");
      runtime.run(launches);
    },
    async time(launches) {
      this.run(launches);
      return launches.map(() => 0.25);
    },
    finish: async () => {},
    confirm: async () => {},
    lend: (buffer) => ({ lent: buffer }),
    wrap(own) {
      if (!own?.lent) throw new TypeError("that is no buffer");
      return { ...own.lent };
    },
  }));

/** A device that runs each program with its nodes and statements changed. */
export function miscompiling(device, { node: change, statement: edit }) {
  function changed(program) {
    const expression = (root) =>
      mapGraph(root, (given, src) => {
        const node = given.withSources(src);
        return change?.(node, program) ?? node;
      });
    const block = (body) =>
      body.flatMap((given) => {
        const entries = Object.entries(given).map(([key, part]) => [
          key,
          key === "body" ? block(part) : part instanceof UOp && key !== "extent" ? expression(part) : part,
        ]);
        const statement = Object.fromEntries(entries);
        return edit?.(statement, program) ?? statement;
      });
    return { ...program, body: block(program.body) };
  }
  return withRuntime(device, (runtime) => ({ compile: (code, program) => runtime.compile(code, changed(program)) }));
}

/** The complete device with a fault. */
export const plant = (fault) =>
  fault.runtime ? withRuntime(completeDevice(), fault.runtime) : miscompiling(completeDevice(), fault);

export const isFloat = ({ kind }) => kind === "float";
export const isSigned = ({ kind }) => kind === "signed";
export const isWhole = ({ kind }) => kind.endsWith("signed");

/** The integer type of the same width and the other signedness. */
export const twinOf = ({ kind, bits }) => dtypes[`${kind === "signed" ? "u" : ""}int${bits}`];

/** The type of the same kind and half the width, if there is one. */
export const halfOf = ({ kind, bits }) => types.find((other) => other.kind === kind && other.bits === bits / 2);

/** The same operation in another type. */
export function computedIn(node, type) {
  const [condition, ...others] = node.src;
  if (node.op === "WHERE") return condition.where(...others.map((each) => each.cast(type))).cast(node.dtype.element);
  const [first, ...rest] = node.src.map((each) => each.cast(type));
  return first.alu(node.op, ...rest).cast(node.dtype.element);
}

/** The two ways in which a value that is moved may be spoiled, by name. */
export function lossesOf(dtype) {
  if (dtype === dtypes.bool) return { "becomes false": (x) => x.and(0), "becomes true": (x) => x.or(1) };
  const unsigned = dtypes[`uint${dtype.bits}`];
  const clearing = (bit) => (x) =>
    x
      .bitcast(unsigned)
      .and(2n ** BigInt(dtype.bits) - 1n - 2n ** BigInt(bit))
      .bitcast(dtype);
  return { "loses its lowest bit": clearing(0), "loses its highest bit": clearing(dtype.bits - 1) };
}
