// The form of each operation's argument, for checking one that comes from text or JSON. The verifier trusts the types,
// and checks the rest. The table is typed by `Args`, so a new field or word there must be added here too.
import type { Scalar } from "@weft/dtype";
import type { Composite, CompositeOf, Slide } from "../composites/kinds.js";
import type { Args, Combiner, Op, Size, Window } from "../ops.js";
import { isRecord } from "../structure.js";
import { UOp } from "../uop.js";

/** Says what is wrong with a value, which `path` names, unless it is a `T`. */
interface Form<T> {
  (value: unknown, path: string): string | undefined;
  /** Only a type. It makes a form fit just one `T`, and neither a wider nor a narrower one. */
  readonly exactly?: (value: T) => T;
}

/** A value as a few words, for a message. */
export function inBrief(value: unknown): string {
  if (value === undefined) return "missing";
  if (value instanceof UOp) return "a node";
  if (isRecord(value)) return Array.isArray(value) ? "a list" : "an object";
  return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : String(value);
}

const form =
  <T>(wanted: string, test: (value: unknown) => boolean): Form<T> =>
  (value, path) =>
    test(value) ? undefined : `${path} must be ${wanted}, but is ${inBrief(value)}`;

const oneOf = <const Word extends string>(...words: readonly Word[]): Form<Word> =>
  form(words.map((word) => `"${word}"`).join(" or "), (value) => words.some((word) => word === value));

const optional =
  <T>(inner: Form<T>): Form<T | undefined> =>
  (value, path) =>
    value === undefined ? undefined : inner(value, path);

const wordOr =
  <Word, T>(word: Form<Word>, other: Form<T>): Form<Word | T> =>
  (value, path) =>
    (typeof value === "string" ? word : other)(value, path);

const listOf =
  <T>(item: Form<T>): Form<readonly T[]> =>
  (value, path) =>
    Array.isArray(value)
      ? Array.from(value, (each, i) => item(each, `${path}[${i}]`)).find(Boolean)
      : `${path} must be a list, but is ${inBrief(value)}`;

type Fields<T> = { readonly [Key in keyof Required<T>]: Form<T[Key]> };

const record =
  <T>(fields: NoInfer<Fields<T>>): Form<T> =>
  (value, path) => {
    if (!isRecord(value) || Array.isArray(value) || value instanceof UOp) {
      return `${path} must be an object, but is ${inBrief(value)}`;
    }
    const unknown = Object.keys(value).find((key) => !Object.hasOwn(fields, key));
    if (unknown !== undefined) return `${path} has no field ${inBrief(unknown)}`;
    return Object.entries<Form<unknown>>(fields as Record<string, Form<unknown>>)
      .map(([key, field]) => field(value[key], `${path}.${key}`))
      .find(Boolean);
  };

function allForms(): { readonly [O in keyof Args]: Form<Args[O]> } {
  const text = form<string>("a string", (value) => typeof value === "string");
  const flag = form<boolean>("true or false", (value) => typeof value === "boolean");
  const number = form<number>("a number", (value) => typeof value === "number");
  const integer = form<number>("a whole number", Number.isSafeInteger);
  const count = form<number>("a whole number from 0 up", (value) => Number.isSafeInteger(value) && Number(value) >= 0);
  const scalar = form<Scalar>("a number", (value) => typeof value === "number" || typeof value === "bigint");
  const node = form<UOp>("a node", (value) => value instanceof UOp);
  const variable = form<UOp<"VARIABLE">>("a variable", (value) => value instanceof UOp && value.op === "VARIABLE");
  const size = form<Size>("a size", (value) => value instanceof UOp || Number.isSafeInteger(value));
  const [shape, axes, nodes] = [listOf(size), listOf(count), listOf(node)];
  const plainReducer = oneOf("sum", "prod", "max", "min");
  const reducer = oneOf("sum", "prod", "max", "min", "argmax", "argmin");
  const combiner = record<Combiner>({ name: text, start: nodes, combine: nodes });
  const sliding = { size: count, stride: count, dilation: count };
  const windows = listOf(record<Window>({ axis: count, ...sliding }));
  const attention = {
    result: count,
    widths: optional(axes),
    causal: optional(oneOf("start", "end")),
    zeroesBlind: flag,
  };
  const composites: { readonly [Kind in Composite["kind"]]: Form<Omit<CompositeOf<Kind>, "kind">> } = {
    softmax: record({ axes, isLog: flag }),
    centre: record({ axes }),
    normalize: record({ axes, isCentred: flag }),
    gelu: record({ isTanh: flag }),
    convolution: record({
      slides: listOf(record<Slide>({ ...sliding, before: integer, after: integer })),
      groups: count,
    }),
    dequantize: record({}),
    attention: record({ ...attention, hiddenScore: optional(number) }),
    "attention-gradient": record(attention),
    place: record({
      layout: wordOr(oneOf("whole"), record<{ axis: number; sizes: readonly number[] }>({ axis: count, sizes: axes })),
    }),
    send: record({}),
  };
  const kindOfComposite = oneOf(...Object.keys(composites));
  return {
    CONST: scalar,
    VARIABLE: record({ name: text, min: scalar, max: scalar }),
    EXP: optional(oneOf("rough")),
    BITCAST: optional(oneOf("any-nan")),
    INTRINSIC: record({ name: text, operands: nodes, result: node, ulps: number }),
    LANE: count,
    INPUT: record({ name: text, shape }),
    IOTA: record({ size }),
    RESHAPE: record({ shape }),
    PERMUTE: record({ order: axes }),
    EXPAND: record({ shape }),
    PAD: record({ before: shape, after: shape }),
    SHRINK: record({ starts: shape, shape }),
    FLIP: record({ axes }),
    WINDOW: record({ windows }),
    UNWINDOW: record({ windows, shape }),
    REDUCE: record({ reducer, axes }),
    COMBINE: record({ combiner, axes, result: count }),
    SCAN: record({ reducer: plainReducer, axis: count }),
    GATHER: record({ axis: count }),
    SCATTER: record({ axis: count, mode: oneOf("set", "add", "max") }),
    CONCAT: record({ axis: count }),
    COMPOSITE(value, path) {
      const { kind, ...attributes } = isRecord(value) ? value : { kind: undefined };
      // A cast, since the kind has just been checked.
      return kindOfComposite(kind, `${path}.kind`) ?? composites[kind as Composite["kind"]](attributes, path);
    },
    CALL: record({ name: text, id: number }),
    REPEAT: record({
      body: record({ inputs: nodes, outputs: nodes }),
      count: optional(size),
      iteration: variable,
      parts: listOf(record({ starts: shape, shape })),
      condition: optional(count),
      parallel: optional(record({ name: text })),
    }),
    OUTPUT: count,
    BUFFER: record({ name: text }),
    RANGE: record({ name: text, kind: oneOf("ordered", "serial", "unrolled", "lane", "thread", "matrix", "grid") }),
    LOOP: record({ ranges: count }),
    FOLD: record({ ranges: count, reducers: listOf(wordOr(reducer, combiner)) }),
    RESULT: count,
    // biome-ignore format: one list
    ID: oneOf("thread", "threads", "workgroup", "workgroups", "global", "globals", "lane", "lanes", "subgroup", "subgroups"),
    ATOMIC: oneOf("add", "min", "max", "and", "or", "xor", "exchange", "compare-exchange", "load"),
    SHUFFLE: oneOf("xor", "up", "down", "index"),
    SUBGROUP_REDUCE: plainReducer,
    WORKGROUP_REDUCE: plainReducer,
    STAGE: record({ ranges: count, name: text, length: size }),
  };
}

let forms: { readonly [O in Op]?: (value: unknown, path: string) => string | undefined } | undefined;

/** Why a value cannot be the argument of an operation, if it cannot. */
export function faultOfArgument(op: Op, arg: unknown): string | undefined {
  forms ??= allForms();
  return (forms[op] ?? form("left out", (value) => value === undefined))(arg, "arg");
}
