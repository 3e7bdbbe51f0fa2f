// A schema as a graph of rules, which may have cycles. A rule is a choice of forms, each of one type.
import { type Case, casesOf } from "./cases.js";
import { bytesOf, type Grammar, type Language, shortestOf } from "./grammar.js";
import { type JsonType, refuse, type Schema, TYPES } from "./keywords.js";
import { numberOf } from "./numbers.js";
import { stringOf } from "./strings.js";

export interface Rule {
  readonly id: number;
  forms: readonly Form[];
  /** The shortest text that meets it, if any does. */
  shortest: string | undefined;
}

export interface ArrayForm {
  readonly kind: "array";
  readonly prefix: readonly Rule[];
  readonly rest: Rule;
  readonly min: number;
  readonly max: number;
}

export interface ObjectForm {
  readonly kind: "object";
  /** Each key is as JSON writes it. */
  readonly members: readonly { readonly key: string; readonly rule: Rule; readonly isRequired: boolean }[];
  /** For other keys, if they may be written. */
  readonly rest: Rule | undefined;
}

export type Form = { readonly kind: "flat"; readonly language: Language } | ArrayForm | ObjectForm;

const MAX_RULES = 20_000;

/** No model writes more than this, and a schema can ask for far more in a few lines. */
const MAX_SHORTEST = 1 << 20;

function assertShort(length: number): void {
  if (length > MAX_SHORTEST) refuse("#", `the shortest value of some part is over ${MAX_SHORTEST} bytes long`);
}

/** The texts with a comma before each, unless one is missing. */
function listOf(texts: readonly (string | undefined)[]): string | undefined {
  if (!texts.every((text) => text !== undefined)) return undefined;
  assertShort(texts.reduce((length, text) => length + text.length, 0));
  return texts.map((text) => `,${text}`).join("");
}

export const ruleAt = (form: ArrayForm, index: number): Rule => form.prefix[index] ?? form.rest;

/** The least that must follow so many items or members, before the closing bracket. */
export function shortestRest(form: ArrayForm | ObjectForm, count: number): string | undefined {
  if (form.kind === "array") {
    if (form.min > form.max) return undefined;
    return listOf(Array.from({ length: form.min - count }, (_, i) => ruleAt(form, count + i).shortest));
  }
  const required = form.members.slice(count).filter(({ isRequired }) => isRequired);
  return listOf(required.map(({ key, rule }) => rule.shortest && `${key}:${rule.shortest}`));
}

export const BRACKETS = { array: "[]", object: "{}" } as const;

function shortestOfForm(form: Form): string | undefined {
  if (form.kind === "flat") return form.language.shortest;
  const [open, close] = BRACKETS[form.kind];
  const rest = shortestRest(form, 0);
  return rest === undefined ? undefined : open + rest.slice(1) + close;
}

/** A schema with `properties` but no `type` allows a number too, but what its author wants is an object. */
function intendedTypes(each: Case): JsonType[] {
  const isMeant: Partial<Record<JsonType, boolean>> = {
    object: each.has((schema) => schema.properties ?? schema.required ?? schema.additionalProperties),
    array: each.has((schema) => schema.items ?? schema.prefixItems),
  };
  const meant = each.has(({ types }) => types) ? [] : TYPES.filter((type) => isMeant[type]);
  return meant.length > 0 ? meant : TYPES.filter((type) => each.allows(type));
}

/** The rule for a schema, with every `shortest` worked out. */
export function ruleFor(g: Grammar, root: Schema): Rule {
  const known = new Map<string, [Rule, readonly Schema[]]>();

  /** The rule for meeting all of the schemas. Its forms come later, since it may be among its own parts. */
  function ruleOf(schemas: readonly Schema[]): Rule {
    const name = String([...new Set(schemas.map(({ id }) => id))].sort());
    const [rule] = known.get(name) ?? [{ id: known.size, forms: [], shortest: undefined }];
    known.set(name, [rule, schemas]);
    if (known.size > MAX_RULES) refuse("#", `the schema combines into more than ${MAX_RULES} rules`);
    return rule;
  }

  const listed = (values: readonly unknown[]): Form => ({
    kind: "flat",
    language: g.choice(values.map((value) => g.literal(bytesOf(JSON.stringify(value))))),
  });

  function arrayForm(each: Case): ArrayForm {
    const length = Math.max(0, ...each.schemas.map(({ prefixItems }) => prefixItems?.length ?? 0));
    const prefix = Array.from({ length }, (_, i) => ruleOf(each.item(i)));
    assertShort(each.lower("minItems"));
    return {
      kind: "array",
      prefix,
      rest: ruleOf(each.item(length)),
      min: each.lower("minItems"),
      max: each.upper("maxItems"),
    };
  }

  function objectForm(each: Case): ObjectForm {
    const required = new Set(each.required());
    const keys = new Set([...each.schemas.flatMap(({ properties }) => [...(properties?.keys() ?? [])]), ...required]);
    const members = [...keys].map((key) => ({
      key: bytesOf(JSON.stringify(key)),
      rule: ruleOf(each.property(key)),
      isRequired: required.has(key),
    }));
    // Where keys are listed, others are written only if the schema speaks of them.
    const isOpen = each.has((schema) => schema.additionalProperties) || !each.has((schema) => schema.properties);
    return { kind: "object", members, rest: isOpen ? ruleOf(each.property()) : undefined };
  }

  function formOf(each: Case, type: JsonType): Form {
    switch (type) {
      case "null":
        return listed([null]);
      case "boolean":
        return listed([true, false]);
      case "integer":
      case "number":
        return { kind: "flat", language: numberOf(g, each.range()) };
      case "string":
        assertShort(each.lower("minLength"));
        return { kind: "flat", language: stringOf(g, each.lower("minLength"), each.upper("maxLength")) };
      case "array":
        return arrayForm(each);
      case "object":
        return objectForm(each);
    }
  }

  const first = ruleOf([root]);
  // The map grows as it is walked.
  for (const [rule, schemas] of known.values()) {
    rule.forms = casesOf(schemas).flatMap((each) => {
      const values = each.values();
      return values ? listed(values) : intendedTypes(each).map((type) => formOf(each, type));
    });
  }
  const innerFirst = [...known.values()].reverse();
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const [rule] of innerFirst) {
      const shortest = shortestOf(rule.forms.map(shortestOfForm));
      hasChanged ||= shortest?.length !== rule.shortest?.length;
      rule.shortest = shortest;
    }
  }
  return first;
}
