// What a schema means. `allOf`, `anyOf` and `$ref` are multiplied out into cases, in each of which the keywords of
// several schemas all hold, so that nothing later need intersect two languages.
import { isObject } from "../json.js";
import { type Bound, type JsonType, refuse, type Schema, TYPES } from "./keywords.js";
import { isInRange, type NumberRange } from "./numbers.js";

const MAX_CASES = 10_000;

function isSame(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b || Array.isArray(a) !== Array.isArray(b))
    return a === b;
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length &&
    entries.every(([key, value]) => Object.hasOwn(b, key) && isSame(value, Object(b)[key]))
  );
}

function leastCommonMultiple(a: number, b: number): number {
  let divisor = a;
  for (let rest = b; rest > 0; ) [divisor, rest] = [rest, divisor % rest];
  return (a / divisor) * b;
}

/** Schemas whose own keywords all hold. */
export class Case {
  constructor(readonly schemas: readonly Schema[]) {}

  /** Whether any of the schemas gives something. */
  has(get: (schema: Schema) => unknown): boolean {
    return this.schemas.some((schema) => get(schema) !== undefined);
  }

  allows(type: JsonType): boolean {
    return this.schemas.every(
      ({ types }) => !types || types.includes(type) || (type === "integer" && types.includes("number")),
    );
  }

  /** The only values that it allows, if it lists them. */
  values(): unknown[] | undefined {
    return this.schemas.find(({ values }) => values)?.values?.filter((value) => this.accepts(value));
  }

  lower(bound: Bound, otherwise = 0): number {
    return Math.max(otherwise, ...this.given(bound));
  }

  upper(bound: Bound): number {
    return Math.min(...this.given(bound));
  }

  range(): NumberRange {
    const steps = [...this.given("multipleOf"), ...(this.allows("number") ? [] : [1])];
    return {
      minimum: this.lower("minimum", -Infinity),
      maximum: this.upper("maximum"),
      exclusiveMinimum: this.lower("exclusiveMinimum", -Infinity),
      exclusiveMaximum: this.upper("exclusiveMaximum"),
      step: steps.length > 0 ? steps.reduce(leastCommonMultiple) : undefined,
    };
  }

  /** What an array's item must meet. */
  item(index: number): Schema[] {
    return this.schemas.flatMap(({ prefixItems, items }) => prefixItems?.[index] ?? items ?? []);
  }

  /** What the value of a key must meet, or with no key, that of any that is not listed. */
  property(key?: string): Schema[] {
    return this.schemas.flatMap(
      ({ properties, additionalProperties }) =>
        (key === undefined ? undefined : properties?.get(key)) ?? additionalProperties ?? [],
    );
  }

  required(): string[] {
    return this.schemas.flatMap(({ required }) => required ?? []);
  }

  accepts(value: unknown): boolean {
    const meets = (part: unknown, schemas: Schema[]): boolean => casesOf(schemas).some((each) => each.accepts(part));
    const isBetween = (count: number, low: Bound, high: Bound): boolean =>
      count >= this.lower(low) && count <= this.upper(high);
    if (
      !this.schemas.every(
        ({ values }) => !values || values.includes(value) || values.some((each) => isSame(each, value)),
      )
    )
      return false;
    if (value === null) return this.allows("null");
    if (typeof value === "boolean") return this.allows("boolean");
    if (typeof value === "number") return this.allows("integer") && isInRange(value, this.range());
    if (typeof value === "string")
      return this.allows("string") && isBetween([...value].length, "minLength", "maxLength");
    if (Array.isArray(value))
      return (
        this.allows("array") &&
        isBetween(value.length, "minItems", "maxItems") &&
        value.every((item, i) => meets(item, this.item(i)))
      );
    if (!isObject(value) || !this.allows("object") || !this.required().every((key) => Object.hasOwn(value, key)))
      return false;
    return Object.entries(value).every(([key, part]) => meets(part, this.property(key)));
  }

  private given(bound: Bound): number[] {
    return this.schemas.flatMap(({ bounds }) => bounds[bound] ?? []);
  }
}

function product(path: string, factors: readonly Schema[][][]): Schema[][] {
  if (factors.reduce((count, factor) => count * factor.length, 1) > MAX_CASES)
    refuse(path, `anyOf and allOf combine into more than ${MAX_CASES} cases`);
  return factors.reduce(
    (lists, factor) => lists.flatMap((list) => factor.map((more) => [...new Set([...list, ...more])])),
    [[]],
  );
}

const expansions = new WeakMap<Schema, Schema[][]>();

function expand(schema: Schema, within: readonly Schema[]): Schema[][] {
  if (within.includes(schema)) refuse(schema.path, "the schema refers to itself with no array or object between");
  const inner = (each: Schema): Schema[][] => expand(each, [...within, schema]);
  const lists =
    expansions.get(schema) ??
    product(schema.path, [
      [[schema]],
      ...schema.all.map(inner),
      ...schema.unions.map(({ members }) => members.flatMap(inner)),
    ]);
  expansions.set(schema, lists);
  return lists;
}

/** The ways to meet all of the schemas. `oneOf` counts as `anyOf`, which `assertOneOf` justifies. */
export const casesOf = (schemas: readonly Schema[]): Case[] =>
  product(
    schemas[0]?.path,
    schemas.map((schema) => expand(schema, [])),
  ).map((list) => new Case(list));

/** Whether it is plain that no value meets both: by their types, their listed values, or a key that must be there. */
function areDisjoint(schemas: readonly Schema[], depth: number): boolean {
  return casesOf(schemas).every((both) => {
    const values = both.values();
    if (values) return values.length === 0;
    const isEmpty = (key: string): boolean => depth > 0 && areDisjoint(both.property(key), depth - 1);
    return TYPES.every((type) => !both.allows(type) || (type === "object" && both.required().some(isEmpty)));
  });
}

/** Throws if a value might meet two members of the schema's `oneOf`. */
export function assertOneOf(schema: Schema): void {
  const members = schema.unions.find(({ keyword }) => keyword === "oneOf")?.members ?? [];
  const own = { ...schema, unions: [] };
  if (!members.every((a, i) => members.slice(0, i).every((b) => areDisjoint([own, a, b], 2))))
    refuse(
      schema.path,
      'weft cannot enforce the keyword "oneOf" where a value might meet two of its schemas; use anyOf',
    );
}
