// Turns the file's messages into graphs, and notes everything in them that weft lacks.
import { dtypes } from "@weft/dtype";
import {
  type AttributeProto,
  AttributeProto_AttributeType,
  type FunctionProto,
  type GraphProto,
  type ModelProto,
  type NodeProto,
  type OperatorSetIdProto,
  type SparseTensorProto,
  type TensorProto,
  TensorProto_DataType,
  type ValueInfoProto,
} from "onnx-buf";
import { type Constant, integers } from "../constant.js";
import { OnnxError, type Unsupported } from "../errors.js";
import {
  type Attribute,
  type Declaration,
  Graph,
  isMaps,
  type Node,
  type ValueInfo,
  type ValueType,
} from "../graph.js";
import { builtInOperators } from "../operators/table.js";
import type { Implementation, Operator } from "../run/call.js";
import { markStored } from "../run/half.js";
import { Vocabulary } from "../strings.js";
import { MAX_NESTING } from "./decode.js";
import { assertBounded, functionKey, prefixOf } from "./functions.js";
import { encodeLabels, misusedLabels } from "./labels.js";
import { describeNode, ordered, producersOf } from "./order.js";
import { densify, dtypeOf, placementOf, readStrings, readTensor, textOf, typeName, widenedType } from "./tensors.js";
import { inferTypes, TYPE_ATTRIBUTES } from "./types.js";

const STRING_ATTRIBUTES = ["value_string", "value_strings", "pool_strings"];
const TAKES_FOUR_BITS = /(^|\.)(DequantizeLinear|GatherBlockQuantized)$/;

/** What the nodes of one graph or function call have in common. */
interface Scope {
  readonly opsets: ReadonlyMap<string, number>;
  /** The attributes of the call, inside a function. */
  readonly given: ReadonlyMap<string, Attribute>;
  /** The functions that are being called. */
  readonly calls: readonly FunctionProto[];
  readonly depth: number;
}

const opsetsOf = (imports: readonly OperatorSetIdProto[]): [string, number][] =>
  imports.map(({ domain, version }) => [prefixOf(domain), Number(version)]);

function declared({ type }: ValueInfoProto): Declaration {
  if (type?.value.case !== "tensorType") return { dtype: undefined, shape: null };
  const { elemType, shape } = type.value.value;
  const sizes = shape?.dim.map(({ value }) => {
    if (value.case === "dimValue") return value.value < 0 ? null : Number(value.value);
    return value.value || null;
  });
  return { dtype: dtypeOf(elemType), shape: sizes ?? null };
}

/** What an input or an output is declared to be, if it is one of the two things that are not tensors of numbers. */
function kindOf({ type }: ValueInfoProto): ValueInfo["kind"] {
  const given = type?.value;
  if (given?.case === "tensorType") return given.value.elemType === TensorProto_DataType.STRING ? "strings" : undefined;
  return given?.case === "sequenceType" && given.value.elemType?.value.case === "mapType" ? "maps" : undefined;
}

const callFunction: Implementation = (call) => call.run("body", call.data);

/** Reads one model. */
export class Reader {
  readonly graph: Graph;
  readonly inputs: readonly ValueInfo[];
  readonly outputs: readonly ValueInfo[];
  readonly outputTypes: readonly (ValueType | undefined)[];
  /** The codes of the model's strings. */
  readonly vocabulary = new Vocabulary();
  /** How many nodes use each operator. */
  readonly counts = new Map<string, number>();
  readonly #missing = new Map<string, string[]>();
  readonly #functions: ReadonlyMap<string, FunctionProto>;
  readonly #constants = new Map<TensorProto, Constant>();
  readonly #fourBit = new Set<string>();

  /** Without `external`, tensors in external data are left empty, which does for describing a model. */
  constructor(
    model: ModelProto,
    main: GraphProto,
    private readonly custom: ReadonlyMap<string, Operator>,
    private readonly external?: ReadonlyMap<TensorProto, Uint8Array>,
  ) {
    this.#functions = new Map(
      model.functions.map((each) => [functionKey(each.domain, each.name, each.overload), each]),
    );
    assertBounded(main, this.#functions);
    const scope = { opsets: new Map(opsetsOf(model.opsetImport)), given: new Map(), calls: [], depth: 0 };
    const graph = this.#graph(main, scope);
    const [stray] = graph.captures;
    if (stray !== undefined) {
      const user = graph.nodes.find(({ uses }) => uses.includes(stray));
      const place = user ? `the ${describeNode(user)} uses` : "the graph has the output";
      throw new OnnxError(`loadOnnx: ${place} ${JSON.stringify(stray)}, which nothing defines`);
    }
    this.graph = graph;
    const inputs = main.input.filter(({ name }) => !graph.initializers.has(name));
    const inputTypes = inputs.map((proto) => (kindOf(proto) === "strings" ? "string" : declared(proto).dtype));
    this.outputTypes = inferTypes(graph, inputTypes);
    for (const [what, { name }] of misusedLabels(graph)) this.#lacks(what, name);
    this.inputs = inputs.flatMap((proto, i) => this.#port(proto, inputTypes[i]) ?? []);
    this.outputs = main.output.flatMap((proto, i) => this.#port(proto, this.outputTypes[i]) ?? []);
  }

  /** What the model needs and weft lacks. */
  get unsupported(): Unsupported[] {
    return [...this.#missing].map(([what, where]) => ({ what, where }));
  }

  #lacks(what: string, where: string): void {
    if (!this.#missing.has(what)) this.#missing.set(what, []);
    this.#missing.get(what)?.push(where);
  }

  /** An input or an output of the model, given the type that the graph has for it. */
  #port(proto: ValueInfoProto, found: ValueType | undefined): ValueInfo | undefined {
    const [{ name }, { dtype, shape }, kind] = [proto, declared(proto), kindOf(proto)];
    if (kind === "strings" && found === "string") return { name, kind, dtype: dtypes.int32, shape };
    if (kind === "maps" && isMaps(found)) return { name, kind, dtype: dtypes.float32, shape: [null] };
    if (dtype && (found === "string" || isMaps(found))) {
      const actual = found === "string" ? "strings" : "maps";
      throw new OnnxError(`loadOnnx: the output ${JSON.stringify(name)} is declared as ${dtype}, but holds ${actual}`);
    }
    if (dtype) return { name, dtype, shape };
    const type = proto.type?.value;
    const what = type?.case === "tensorType" ? typeName(type.value.elemType) : type?.case?.replace("Type", "");
    this.#lacks(`input or output of ${what ? `type ${what}` : "no declared type"}`, name);
    return undefined;
  }

  #tensor(proto: TensorProto, where: string): Constant {
    if (proto.dataType === TensorProto_DataType.STRING) return readStrings(proto, this.vocabulary);
    const location = placementOf(proto)?.location;
    const isKnown = dtypeOf(proto.dataType) ?? widenedType(proto.dataType);
    if (!isKnown) this.#lacks(`type ${typeName(proto.dataType)}`, where);
    if (!isKnown || (location && !this.external)) return integers([]);
    if (widenedType(proto.dataType)) this.#fourBit.add(where);
    // A function's constants are shared by its calls.
    const constant = this.#constants.get(proto) ?? readTensor(proto, this.external?.get(proto));
    this.#constants.set(proto, constant);
    return constant;
  }

  #sparse(proto: SparseTensorProto, where: string): Constant {
    const { values, indices } = proto;
    if (!values || !indices) throw new OnnxError("loadOnnx: a sparse tensor lacks its values or its indices");
    if (values.dataType === TensorProto_DataType.STRING) this.#lacks("sparse strings", where);
    return densify(proto, values, this.#tensor(values, where), this.#tensor(indices, where));
  }

  #attribute(proto: AttributeProto, where: string, scope: Scope): Attribute | undefined {
    if (proto.refAttrName) return scope.given.get(proto.refAttrName);
    const { FLOAT, INT, STRING, FLOATS, INTS, STRINGS } = AttributeProto_AttributeType;
    switch (proto.type) {
      case FLOAT:
        return proto.f;
      case INT:
        return proto.i;
      case STRING:
        return textOf(proto.s);
      case FLOATS:
        return proto.floats;
      case INTS:
        return BigInt64Array.from(proto.ints);
      case STRINGS:
        return proto.strings.map(textOf);
      default:
        if (proto.g) return this.#graph(proto.g, { ...scope, depth: scope.depth + 1 });
        return proto.t ? this.#tensor(proto.t, where) : proto.sparseTensor && this.#sparse(proto.sparseTensor, where);
    }
  }

  #attributes(protos: readonly AttributeProto[], where: string, scope: Scope): Map<string, Attribute> {
    const attributes = new Map<string, Attribute>();
    for (const proto of protos) {
      const value = this.#attribute(proto, where, scope);
      if (value !== undefined) attributes.set(proto.name, value);
    }
    return attributes;
  }

  /** The body of a function, for one call. */
  #body(proto: FunctionProto, given: ReadonlyMap<string, Attribute>, outer: Scope): Graph {
    if (outer.calls.includes(proto)) {
      throw new OnnxError(`loadOnnx: the model has a cycle: the function ${JSON.stringify(proto.name)} calls itself`);
    }
    const scope = {
      opsets: new Map([...outer.opsets, ...opsetsOf(proto.opsetImport)]),
      given: new Map([...this.#attributes(proto.attributeProto, proto.name, outer), ...given]),
      calls: [...outer.calls, proto],
      depth: outer.depth + 1,
    };
    return this.#assemble(proto.input, proto.output, proto.valueInfo, new Map(), proto.node, scope);
  }

  #node(proto: NodeProto, scope: Scope): Node {
    const [operator, name] = [prefixOf(proto.domain) + proto.opType, proto.name || (proto.output.find(Boolean) ?? "")];
    const attributes = this.#attributes(proto.attribute, proto.output[0], scope);
    const [custom, local] = [
      this.custom.get(operator),
      this.#functions.get(functionKey(proto.domain, proto.opType, proto.overload)),
    ];
    const builtIn = custom || local ? undefined : builtInOperators().get(operator);
    if (local && !custom) attributes.set("body", this.#body(local, attributes, scope));
    else this.counts.set(operator, (this.counts.get(operator) ?? 0) + 1);
    if (!custom && !local && !builtIn) this.#lacks(`operator ${operator}`, name);
    const opset = scope.opsets.get(prefixOf(proto.domain));
    if (opset === undefined && builtIn && !prefixOf(proto.domain)) {
      throw new OnnxError(`loadOnnx: the model uses ${operator}, but does not say which opset; is the file cut short?`);
    }
    for (const key of builtIn ? TYPE_ATTRIBUTES : []) {
      const code = attributes.get(key);
      if (typeof code === "bigint" && code && !dtypeOf(Number(code)))
        this.#lacks(`type ${typeName(Number(code))}`, name);
    }
    if (builtIn) encodeLabels(operator, attributes, this.vocabulary);
    if (builtIn && STRING_ATTRIBUTES.some((key) => attributes.has(key))) this.#lacks("type string", name);
    const takesFourBits = proto.input.some((input) => this.#fourBit.has(input));
    if (takesFourBits && builtIn && !TAKES_FOUR_BITS.test(operator)) this.#lacks(`4-bit input to ${operator}`, name);
    const subgraphs = [...attributes.values()].filter((value) => value instanceof Graph);
    return {
      operator,
      name,
      opset: opset ?? 1,
      inputs: proto.input,
      outputs: proto.output,
      uses: [...proto.input.filter(Boolean), ...subgraphs.flatMap(({ captures }) => captures)],
      attributes,
      takesFourBits,
      implementation: custom ?? builtIn ?? callFunction,
      source: builtIn ? "built-in" : local && !custom ? "function" : "custom",
      inputTypes: [],
      outputTypes: [],
      stored: new Set(),
    };
  }

  #graph(proto: GraphProto, scope: Scope): Graph {
    const initializers = new Map<string, Constant>();
    for (const tensor of proto.initializer) initializers.set(tensor.name, this.#tensor(tensor, tensor.name));
    for (const sparse of proto.sparseInitializer) {
      const name = sparse.values?.name ?? "";
      initializers.set(name, this.#sparse(sparse, name));
    }
    const inputs = proto.input.map(({ name }) => name).filter((name) => !initializers.has(name));
    const outputs = proto.output.map(({ name }) => name);
    const infos = [...proto.valueInfo, ...proto.input, ...proto.output];
    return this.#assemble(inputs, outputs, infos, initializers, proto.node, scope);
  }

  #assemble(
    inputs: readonly string[],
    outputs: readonly string[],
    infos: readonly ValueInfoProto[],
    initializers: Map<string, Constant>,
    protos: readonly NodeProto[],
    scope: Scope,
  ): Graph {
    if (scope.depth > MAX_NESTING)
      throw new OnnxError(`loadOnnx: the model's graphs nest past the limit of ${MAX_NESTING}`);
    const all = protos.map((proto) => this.#node(proto, scope));
    const given = new Set([...inputs, ...initializers.keys()]);
    const producers = producersOf(all, given);
    const needed = ordered(all, producers, outputs);
    markStored(needed);
    const used = new Set([...needed.flatMap(({ uses }) => uses), ...outputs]);
    const captures = [...used].filter((name) => !given.has(name) && !producers.has(name));
    const declarations = new Map(infos.filter(({ type }) => type).map((info) => [info.name, declared(info)]));
    return new Graph(inputs, outputs, declarations, initializers, needed, captures);
  }
}
