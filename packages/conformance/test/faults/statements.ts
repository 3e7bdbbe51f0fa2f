// Faults in each statement, and in each way to move a value, at each type.
import { dtypes, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { isFloat, isWhole, LANES, lossesOf, matrices, narrowIntegers, twinOf, types } from "./back-end.ts";

const { bool, float32, int32, int64, uint32 } = dtypes;
const isAmong = (list, name) => list.some((each) => each.name === name);
const laneOf = (vector, lane) => UOp.of("LANE", vector.dtype.element, [vector], lane);
const withArg = (node, arg) => UOp.of(node.op, node.dtype, node.src, arg);
const unmasked = ({ src }) => src.slice(0, 2);

const onStatements = (name, likely, isThere, wrong) => ({
  name,
  likely,
  statement: (statement, program) => (isThere(statement, program) ? wrong(statement) : undefined),
});

const onNodes = (name, likely, isThere, wrong) => ({
  name,
  likely,
  node: (node, program) => (isThere(node, program) ? wrong(node) : undefined),
});

/** An ATOMIC or a collective stays the whole value of a let, so what is done to its result takes a second. */
const afterwards = (change) => (statement) => {
  const { name, value } = statement;
  const right = UOp.of("VARIABLE", value.dtype, [], { name: `${name}_right`, min: -Infinity, max: Infinity });
  return [
    { ...statement, name: right.arg.name },
    { ...statement, value: change(right, value) },
  ];
};

function movesOf(type, lanes) {
  const dtype = vectorOf(type, lanes);
  const likely = lanes > 1 ? /^vectors/ : /^(statements: every|memory: (masked|locals)|scalars: every)/;
  const has = (kind) => (statement) => statement.kind === kind && statement.value.dtype === dtype;
  const storesTo = (memory) => (statement, program) =>
    has("store")(statement) && isAmong(program[memory], statement.buffer);
  const loads = (node) => node.op === "LOAD" && node.dtype === dtype;
  const loadsFrom = (memory) => (node, program) => loads(node) && isAmong(program[memory], node.src[0].arg.name);
  const isMasked = (node) => loads(node) && node.src.length === 3;
  const isScalar = (node, { scalars }) =>
    node.op === "VARIABLE" && node.dtype === dtype && isAmong(scalars, node.arg.name);
  const spoiled = Object.entries(lossesOf(type)).flatMap(([what, lose]) => {
    const losing = (statement) => ({ ...statement, value: lose(statement.value) });
    return [
      onStatements(`a let of ${dtype} ${what}`, likely, has("let"), afterwards(lose)),
      onStatements(`an assign of ${dtype} ${what}`, likely, has("assign"), losing),
      ...["buffers", "locals"].flatMap((memory) => [
        onStatements(`a store of ${dtype} to ${memory} ${what}`, likely, storesTo(memory), losing),
        onNodes(`a load of ${dtype} from ${memory} ${what}`, likely, loadsFrom(memory), lose),
      ]),
      onNodes(`a masked load of ${dtype} ${what}`, likely, isMasked, lose),
      ...(lanes === 1 ? [onNodes(`a scalar of ${dtype} ${what}`, likely, isScalar, lose)] : []),
    ];
  });
  return [
    ...spoiled,
    onStatements(`an assign of ${dtype} is dropped`, likely, has("assign"), () => []),
    onStatements(`a store of ${dtype} is dropped`, likely, has("store"), () => []),
    onNodes(`a load of ${dtype} ignores its mask`, likely, isMasked, (node) => node.withSources(unmasked(node))),
    onNodes(`a masked load of ${dtype} gives 1`, likely, isMasked, (node) =>
      UOp.of("WHERE", dtype, [node.src[2], node, UOp.const(dtype, 1)]),
    ),
  ];
}

function vectorsOf(type) {
  const dtype = vectorOf(type, LANES);
  const likely = /^vectors/;
  const is = (op) => (node) => node.op === op && node.dtype === dtype;
  const stores = ({ kind, value }) => kind === "store" && value.dtype === dtype;
  const hasLanes = (mask) => mask?.dtype.lanes > 1;
  const firstLanes = (mask) =>
    UOp.of(
      "VECTOR",
      mask.dtype,
      mask.src.map((_, lane) => mask.src.slice(0, lane + 1).reduce((a, b) => a.and(b))),
    );
  // biome-ignore format: a table
  return [
    onNodes(`a VECTOR of ${type} is reversed`, likely, is("VECTOR"), (node) => node.withSources(node.src.toReversed())),
    onNodes(`the last LANE of ${type} is the first`, likely, (node) => node.op === "LANE" && node.dtype === type && node.arg === LANES - 1, (node) => withArg(node, 0)),
    onNodes(`a WHERE of ${dtype} ignores a scalar condition`, likely, (node) => is("WHERE")(node) && node.src[0].dtype === bool, ({ src }) => src[1]),
    onNodes(`a load of ${dtype} is aligned`, likely, is("LOAD"), (node) => node.withSources(node.src.with(1, node.src[1].and(-LANES)))),
    onNodes(`a load of ${dtype} ends at its first masked lane`, likely, (node) => is("LOAD")(node) && hasLanes(node.src[2]), (node) => node.withSources(node.src.with(2, firstLanes(node.src[2])))),
    onStatements(`a store of ${dtype} is aligned`, likely, stores, (each) => ({ ...each, index: each.index.and(-LANES) })),
    onStatements(`a store of ${dtype} ignores its mask`, likely, stores, (each) => ({ ...each, mask: undefined })),
    onStatements(`a store of ${dtype} ends at its first masked lane`, likely, (each) => stores(each) && hasLanes(each.mask), (each) => ({ ...each, mask: firstLanes(each.mask) })),
    onStatements(`an assign of ${dtype} changes its first lane before it reads the rest`, likely, ({ kind, value }) => kind === "assign" && is("VECTOR")(value) && value.src[1].op === "LANE", (each) => {
      const [vector] = each.value.src[1].src;
      return [{ ...each, value: each.value.withSources(each.value.src.map((own, lane) => (lane ? laneOf(vector, lane) : own))) }, each];
    }),
  ];
}

const wideningOf = (narrow) =>
  onNodes(
    `a widening load of ${narrow} has the other signedness`,
    /^vectors: widening/,
    ({ op, src }) => op === "CAST" && src[0].op === "LOAD" && src[0].dtype === vectorOf(narrow, LANES),
    ({ dtype, src }) => src[0].cast(twinOf(narrow)).cast(dtype.element),
  );

function controlFaults() {
  const likely = /^statements/;
  const is = (kind) => (statement) => statement.kind === kind;
  const counting = (dtype, what, wrong) =>
    onStatements(
      `a for over ${dtype} ${what}`,
      likely,
      ({ kind, extent }) => kind === "for" && extent.dtype === dtype,
      wrong,
    );
  const counterOf = ({ name, extent }) => UOp.of("VARIABLE", extent.dtype, [], { name, min: -Infinity, max: Infinity });
  const only = (holds) => (loop) => ({
    ...loop,
    body: [{ kind: "if", condition: holds(counterOf(loop), loop.extent), body: loop.body }],
  });
  const upTo = (change) => (loop) => {
    const extent = counterOf({ ...loop, name: `${loop.name}_end` });
    return [
      { kind: "let", name: extent.arg.name, value: change(loop.extent), mutable: false },
      { ...loop, extent },
    ];
  };
  const backwards = (loop) => {
    const name = `${loop.name}_up`;
    const value = loop.extent.sub(counterOf({ ...loop, name })).sub(1);
    return { ...loop, name, body: [{ kind: "let", name: loop.name, value, mutable: false }, ...loop.body] };
  };
  const barriers = /^workgroups: barriers/;
  // biome-ignore format: a table
  return [
    ...[int32, int64].flatMap((dtype) => [
      counting(dtype, "starts at 1", only((counter) => counter.ne(0))),
      counting(dtype, "stops early", upTo((extent) => extent.sub(1))),
      counting(dtype, "includes its extent", upTo((extent) => extent.add(1))),
      counting(dtype, "runs at least once", upTo((extent) => extent.maximum(1))),
      counting(dtype, "runs backwards", backwards),
    ]),
    onStatements("an if is inverted", likely, is("if"), (each) => ({ ...each, condition: each.condition.not() })),
    onStatements("an if is always taken", likely, is("if"), (each) => ({ ...each, condition: UOp.const(bool, true) })),
    onStatements("an if holds only its first statement", likely, (each) => is("if")(each) && each.body.every(({ kind }) => kind !== "let"), (each) => [{ ...each, body: each.body.slice(0, 1) }, ...each.body.slice(1)]),
    onStatements("a while runs once at most", likely, is("while"), (each) => ({ ...each, kind: "if" })),
    onStatements("a while runs at least once", likely, is("while"), (each) => [{ kind: "assign", name: each.condition.arg.name, value: UOp.const(bool, true) }, each]),
    onStatements("a while ends as soon as its condition is cleared", likely, is("while"), (each) => ({ ...each, body: each.body.map((inner) => (inner.kind === "let" ? inner : { kind: "if", condition: each.condition, body: [inner] })) })),
    onStatements("a barrier for locals is dropped", barriers, (each) => is("barrier")(each) && !each.buffers, () => []),
    onStatements("a barrier for buffers is dropped", barriers, (each) => is("barrier")(each) && each.buffers, () => []),
    onStatements("a print is dropped", likely, is("print"), () => []),
    onStatements("a print reads the escapes in its format", likely, is("print"), (each) => ({ ...each, format: each.format.replace("\\n", "\n") })),
    onStatements("a print of %x is decimal", likely, is("print"), (each) => ({ ...each, format: each.format.replace("%x", "%u") })),
  ];
}

/** Each name of a list is taken for the next. */
const mixUps = (names) => names.map((name, i) => [name, names[(i + 1) % names.length]]);
const likelyInGroups = /^(workgroups|subgroups)/;

const idFaults = () =>
  mixUps([
    "thread",
    "workgroup",
    "workgroups",
    "global",
    "globals",
    "threads",
    "lanes",
    "lane",
    "subgroup",
    "subgroups",
  ]).map(([own, other]) =>
    onNodes(
      `the ID ${own} is ${other}`,
      likelyInGroups,
      ({ op, arg }) => op === "ID" && arg === own,
      (node) => withArg(node, other),
    ),
  );

function atomicsOf(type, memory) {
  const likely = /^workgroups: each atomic/;
  const updates = isFloat(type) ? ["add", "exchange"] : ["add", "min", "max", "and", "or", "xor", "exchange"];
  const is = (kind) => (node, program) =>
    node?.op === "ATOMIC" && node.arg === kind && node.dtype === type && isAmong(program[memory], node.src[0].arg.name);
  const name = (kind, what) => `an atomic ${kind} of ${type} in ${memory} ${what}`;
  const exchanges = isFloat(type) ? [] : ["compare-exchange"];
  // biome-ignore format: a table
  return [
    ...mixUps(updates).map(([own, other]) => onNodes(name(own, `is ${other}`), likely, is(own), (node) => withArg(node, other))),
    ...[...updates, ...exchanges, "load"].map((kind) =>
      onStatements(name(kind, "gives 0"), likely, ({ value }, program) => is(kind)(value, program), afterwards(() => UOp.const(type, 0)))),
    ...[...updates, ...exchanges].map((kind) =>
      onStatements(name(kind, "gives the new value"), likely, ({ value }, program) => is(kind)(value, program), afterwards((_, node) => UOp.of("ATOMIC", type, unmasked(node), "load")))),
    ...exchanges.flatMap((kind) => [
      onNodes(name(kind, "does not compare"), likely, is(kind), ({ src }) => UOp.of("ATOMIC", type, src.toSpliced(2, 1), "exchange")),
      onNodes(name(kind, "swaps its operands"), likely, is(kind), (node) => node.withSources([...unmasked(node), node.src[3], node.src[2]])),
    ]),
  ];
}

function collectivesOf(type) {
  const is = (op, kind) => (node) => node?.op === op && node.dtype === type && (!kind || node.arg === kind);
  const swapped = (op, likely, kinds) =>
    mixUps(kinds).map(([own, other]) =>
      onNodes(`${op} ${own} of ${type} is ${other}`, likely, is(op, own), (node) => withArg(node, other)),
    );
  const reductions = (op, likely) => [
    // A subgroup takes the max and the min of floats as integers. In this order no two are the same on bool.
    ...swapped(op, likely, op === "SUBGROUP_REDUCE" && isFloat(type) ? ["sum", "prod"] : ["sum", "prod", "max", "min"]),
    onNodes(`${op} of ${type} gives the thread's own value`, likely, is(op), ({ src }) => src[0]),
    ...(isWhole(type) ? ["max", "min"] : []).map((kind) =>
      onStatements(
        `${op} ${kind} of ${type} has the other signedness`,
        likely,
        ({ value }) => is(op, kind)(value),
        (statement) => {
          const value = UOp.of(op, twinOf(type), [statement.value.src[0].cast(twinOf(type))], kind);
          return afterwards((right) => right.cast(type))({ ...statement, value });
        },
      ),
    ),
  ];
  const shuffles = /^subgroups: shuffles/;
  return [
    ...swapped("SHUFFLE", shuffles, ["xor", "up", "down", "index"]),
    ...Object.entries(lossesOf(type)).map(([what, lose]) =>
      onStatements(`a SHUFFLE of ${type} ${what}`, shuffles, ({ value }) => is("SHUFFLE")(value), afterwards(lose)),
    ),
    ...reductions("SUBGROUP_REDUCE", /^subgroups: reductions/),
    ...reductions("WORKGROUP_REDUCE", /^workgroups: reductions/),
  ];
}

function matricesOf({ result }) {
  const fault = (op, what, wrong) =>
    onStatements(
      `a matrix ${op} for ${result} ${what}`,
      /^subgroups: matrices/,
      (statement, { buffers }) => statement.kind === "matrix" && statement.op === op && buffers[0].dtype === result,
      wrong,
    );
  const turned = (each) => ({ ...each, columnMajor: !each.columnMajor, stride: each.stride });
  return [
    ...["fill", "add", "subtract", "scale", "multiply", "load", "store"].map((op) => fault(op, "is dropped", () => [])),
    ...mixUps(["fill", "add", "subtract", "scale"]).map(([own, op]) =>
      fault(own, `is ${op}`, (each) => ({ ...each, op })),
    ),
    fault("multiply", "does not add", (each) => [
      { kind: "matrix", name: each.name, op: "fill", value: UOp.const(result, 0) },
      each,
    ]),
    fault("store", "is transposed", turned),
    fault("store", "ignores its mask", (each) => ({ ...each, mask: undefined })),
    ...["load", "store"].map((op) =>
      fault(op, "ignores its index", (each) => ({ ...each, index: UOp.const(int32, 0) })),
    ),
    fault("load", "has another stride", (each) => (each.columnMajor ? each : { ...each, stride: each.stride / 2 })),
  ];
}

export const statementFaults = () => [
  ...types.flatMap((type) => [...movesOf(type, 1), ...movesOf(type, LANES), ...vectorsOf(type)]),
  ...narrowIntegers.map(wideningOf),
  ...controlFaults(),
  ...idFaults(),
  ...[int32, uint32, float32].flatMap((type) => ["buffers", "locals"].flatMap((memory) => atomicsOf(type, memory))),
  ...types.flatMap(collectivesOf),
  ...matrices.flatMap(matricesOf),
];
