// The fuzzer's own generators, as fast-check arbitraries, for properties that are not about one rule.
import { type DType, DTypeError, type Scalar } from "@weft/dtype";
import { IndexOverflow, resolveDType } from "@weft/dtype/internal";
import { type Bindings, EvaluateError, evaluate, print, type UOp, UPat } from "@weft/uop";
import fc from "fast-check";
import { Choices } from "./choices.js";
import { drawValues } from "./generate/bindings.js";
import { Expressions } from "./generate/expressions.js";
import { instancesOf } from "./generate/instance.js";
import { isValueType, scalarTypes } from "./generate/signatures.js";
import { drawValue } from "./generate/values.js";

/** A node, and values for its variables, ranges and buffers on which `evaluate` gives it a value. */
export interface Sample {
  readonly node: UOp;
  readonly values: Bindings;
}

/** Which expressions `arbitraryExpression` makes. */
export interface ExpressionOptions {
  /** Their type. The default is any scalar type. */
  readonly dtype?: DType;
  /** About how many operations deep they may be. The default is 3. */
  readonly depth?: number;
}

const MAX_ATTEMPTS = 10_000;

/** Whatever `make` builds from choices. It shrinks as they do. */
class FromChoices<T> extends fc.Arbitrary<T> {
  constructor(private readonly make: (choices: Choices) => T | undefined) {
    super();
  }

  generate(random: fc.Random): fc.Value<T> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const [value] = this.from(new Choices([], () => random.nextInt(0, 2 ** 32 - 1)));
      if (value) return value;
    }
    throw new RangeError("arbitraryMatch: no well-formed node with a value fits the pattern");
  }

  canShrinkWithoutContext(_value: unknown): _value is T {
    return false;
  }

  shrink(_value: T, made: unknown): fc.Stream<fc.Value<T>> {
    const lists = fc.array(fc.nat(2 ** 32 - 1));
    if (!lists.canShrinkWithoutContext(made)) return fc.Stream.nil();
    // Choices that run out are filled with zeros, so a shorter list can come back as long as it was.
    const isSimpler = ({ context }: fc.Value<T>): boolean => String(context) !== String(made);
    return lists
      .shrink(made, undefined)
      .flatMap(({ value }) => this.from(new Choices(value), made.length).filter(isSimpler).values());
  }

  private from(choices: Choices, longest = Infinity): fc.Value<T>[] {
    const value = this.make(choices);
    return value === undefined || choices.made.length > longest ? [] : [new fc.Value(value, choices.made)];
  }
}

function samples(make: (choices: Choices) => UOp | undefined): fc.Arbitrary<Sample> {
  return new FromChoices((choices) => {
    try {
      const node = make(choices);
      const values = node && drawValues(choices, node.toposort());
      if (!node || !values) return undefined;
      if (isValueType(node.dtype)) evaluate(node, values);
      const show = (): string => `${print(node)}, with ${fc.stringify(values)}`;
      return Object.defineProperty({ node, values }, fc.toStringMethod, { value: show });
    } catch (error) {
      if (error instanceof IndexOverflow || error instanceof EvaluateError) return undefined;
      throw error;
    }
  });
}

function valueType(dtype: DType, caller: string): DType {
  const type = resolveDType(dtype, caller);
  if (!isValueType(type)) throw new DTypeError(`${caller}: ${type} has no values`);
  return type;
}

/** Every type of a single number, `index` and bool included. */
export const arbitraryDType = (): fc.Arbitrary<DType> => fc.constantFrom(...scalarTypes());

/** Values of a type, or of a vector's lanes, with its edges common among them: limits, -0, NaN and the infinities. */
export function arbitraryValue(dtype: DType): fc.Arbitrary<Scalar> {
  const { element } = valueType(dtype, "arbitraryValue");
  return new FromChoices((choices) => drawValue(choices, element, []));
}

/** Arithmetic of every operation, on constants, ranges and variables with random limits, and values for them. */
export function arbitraryExpression({ dtype, depth = 3 }: ExpressionOptions = {}): fc.Arbitrary<Sample> {
  if (!Number.isInteger(depth) || depth < 0) {
    throw new RangeError(`arbitraryExpression: the depth must be a whole number from 0 up, but is ${depth}`);
  }
  const types = dtype ? [valueType(dtype, "arbitraryExpression")] : scalarTypes();
  return samples((choices) => {
    const type = choices.pick(types);
    const theme = type.kind === "bool" ? choices.pick(scalarTypes()) : type.element;
    return new Expressions(choices, theme).dense(type, depth);
  });
}

/** Nodes that a pattern matches, as `fuzzRules` builds them, and values for them. */
export function arbitraryMatch(pattern: UPat): fc.Arbitrary<Sample> {
  if (!(pattern instanceof UPat)) throw new TypeError(`arbitraryMatch: expected a UPat, but got ${String(pattern)}`);
  const instantiate = instancesOf(pattern);
  return samples((choices) => instantiate(choices, false));
}
