// Checks a JSON schema keyword by keyword, so that none is ever passed over in silence.
import { quote, SchemaError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";

export const TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"] as const;
export type JsonType = (typeof TYPES)[number];

/** A schema whose keywords have been checked, with those that mean the same brought together. */
export interface Schema {
  readonly id: number;
  /** Where it is, as a JSON pointer. */
  readonly path: string;
  types?: readonly JsonType[];
  values?: readonly unknown[];
  readonly bounds: Partial<Record<Bound, number>>;
  prefixItems?: readonly Schema[];
  items?: Schema;
  properties?: ReadonlyMap<string, Schema>;
  required?: readonly string[];
  additionalProperties?: Schema;
  /** `allOf`, and what `$ref` names. */
  readonly all: Schema[];
  /** `anyOf` and `oneOf`. */
  readonly unions: { readonly keyword: string; readonly members: readonly Schema[] }[];
}

export type Bound =
  | "minimum"
  | "maximum"
  | "exclusiveMinimum"
  | "exclusiveMaximum"
  | "multipleOf"
  | "minLength"
  | "maxLength"
  | "minItems"
  | "maxItems";

/** What says nothing of which values are valid. */
const ANNOTATIONS =
  /^(\$schema|\$comment|\$defs|definitions|title|description|default|examples?|deprecated|readOnly|writeOnly|discriminator|x-.*)$/;

export function refuse(path: string, cause: string): never {
  throw new SchemaError(`schema: at ${path}, ${cause}`);
}

/** What a pointer such as "#/$defs/node" leads to. */
function resolve(root: unknown, pointer: string, path: string): unknown {
  if (!/^#(\/|$)/.test(pointer) || /%(?![0-9a-f]{2})/i.test(pointer))
    refuse(path, `$ref must point into the schema, as "#/$defs/name" does, but is ${quote(pointer)}`);
  let target = root;
  for (const part of pointer.split("/").slice(1)) {
    const key = decodeURIComponent(part).replaceAll("~1", "/").replaceAll("~0", "~");
    if (!Object.hasOwn(Object(target), key))
      refuse(path, `$ref points to ${quote(pointer)}, which is not in the schema`);
    target = Object(target)[key];
  }
  return target;
}

const escaped = (key: string): string => key.replaceAll("~", "~0").replaceAll("/", "~1");

/** The schema, and after it every schema that it uses. */
export function readSchemas(root: unknown): Schema[] {
  const known = new Map<unknown, Schema>();

  function read(given: unknown, path: string): Schema {
    if (typeof given !== "boolean" && !isObject(given))
      refuse(path, `a schema must be an object or a boolean, but is ${quote(given)}`);
    const seen = known.get(given);
    if (seen) return seen;
    const schema: Schema = {
      id: known.size,
      path,
      bounds: {},
      all: [],
      unions: [],
      types: given === false ? [] : undefined,
    };
    known.set(given, schema);
    if (typeof given === "boolean") return schema;
    for (const keyword of Object.keys(given)) if (given[keyword] !== undefined) readKeyword(schema, given, keyword);
    return schema;
  }

  function readKeyword(schema: Schema, given: JsonObject, keyword: string): void {
    const { path } = schema;
    const value = given[keyword];
    const malformed = (expected: string): never =>
      refuse(path, `${keyword} must be ${expected}, but is ${quote(value)}`);
    const list = (): unknown[] => (Array.isArray(value) ? value : malformed("an array"));
    const child = (): Schema => read(value, `${path}/${keyword}`);
    const children = (): Schema[] => list().map((each, i) => read(each, `${path}/${keyword}/${i}`));
    const number = (isFit: (n: number) => boolean, expected: string): number =>
      typeof value === "number" && isFit(value) ? value : malformed(expected);

    switch (keyword) {
      case "type":
        schema.types = [value]
          .flat()
          .map((name) => TYPES.find((type) => type === name) ?? malformed(`among ${TYPES.join(", ")}`));
        break;
      case "enum":
        schema.values = list();
        break;
      case "const":
        schema.all.push(read({ enum: [value] }, path));
        break;
      case "minimum":
      case "maximum":
      case "exclusiveMinimum":
      case "exclusiveMaximum":
        schema.bounds[keyword] = number(Number.isFinite, "a number");
        break;
      case "minLength":
      case "maxLength":
      case "minItems":
      case "maxItems":
        schema.bounds[keyword] = number((n) => Number.isInteger(n) && n >= 0, "a whole number that is not negative");
        break;
      case "multipleOf":
        schema.bounds[keyword] = number(
          (n) => Number.isSafeInteger(n) && n > 0,
          "a positive whole number for weft to enforce it",
        );
        break;
      case "prefixItems":
        schema.prefixItems = children();
        break;
      case "items":
        if (Array.isArray(value)) schema.prefixItems = children();
        else schema.items = child();
        break;
      case "additionalItems":
        if (Array.isArray(given.items)) schema.items = child();
        break;
      case "properties": {
        const entries = Object.entries(isObject(value) ? value : malformed("an object"));
        schema.properties = new Map(
          entries.map(([key, each]) => [key, read(each, `${path}/properties/${escaped(key)}`)]),
        );
        break;
      }
      case "required":
        schema.required = list().map((key) => (typeof key === "string" ? key : malformed("an array of strings")));
        break;
      case "additionalProperties":
        schema.additionalProperties = child();
        break;
      case "allOf":
        schema.all.push(...children());
        break;
      case "anyOf":
      case "oneOf":
        schema.unions.push({ keyword, members: children() });
        break;
      case "$ref": {
        const pointer = typeof value === "string" ? value : malformed("a string");
        schema.all.push(read(resolve(root, pointer, path), pointer));
        break;
      }
      default: {
        const saysNothing =
          ANNOTATIONS.test(keyword) ||
          (keyword === "$id" && given === root) ||
          (keyword === "uniqueItems" && value === false) ||
          (keyword === "propertyNames" && quote(value) === '{"type":"string"}');
        if (!saysNothing) refuse(path, `weft cannot enforce the keyword ${quote(keyword)}`);
      }
    }
  }

  read(root, "#");
  return [...known.values()];
}
