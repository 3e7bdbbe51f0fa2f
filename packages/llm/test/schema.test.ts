import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { SchemaError } from "../src/errors.ts";
import { createSampler } from "../src/sampling/sampler.ts";
import { JsonConstraint } from "../src/schema/constraint.ts";
import { byteLevel, spell } from "./support/vocabularies.ts";

const PIECES = [
  '{"',
  '":',
  '",',
  '"}',
  '"]',
  '":"',
  "},",
  "[]",
  "[[",
  "]]",
  "true",
  "null",
  "name",
  "12",
  "007",
  "-1",
  ".5",
  "e+",
  "\\u",
  "\\ud83d",
  "\\ude00",
  "é",
  "😀",
  '"a"',
  "\n  ",
];
const { tokenizer, tokens } = await byteLevel({ pieces: PIECES.map(spell) });
const ajv = new Ajv2020({ strict: false, validateSchema: false, ownProperties: true, code: { optimize: false } });

/** What a model with random logits writes. It leans to JSON's own characters, so that it gets deep into a value. */
function generate(schema, seed, maxTokens) {
  const constraint = new JsonConstraint(schema, tokenizer, { maxTokens });
  const sample = createSampler({ seed });
  const leaning = tokens.map((token, id) => (id > 257 || /^["{}[\],:\d.ab\\-]$/.test(token) ? 2 : 0));
  const written = [];
  while (!constraint.isFinished) {
    const logits = Float32Array.from([...leaning, 9]);
    constraint.mask(logits);
    written.push(sample(logits));
    constraint.push(written.at(-1));
  }
  expect(written.filter((token) => token !== tokenizer.eos).length).toBeLessThanOrEqual(maxTokens ?? Infinity);
  const bytes = Buffer.concat(written.map((token) => tokenizer.bytesOf(token)));
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
}

/** Whether the text may be written, a byte at a time, and then ended. */
function isAllowed(schema, text) {
  const constraint = new JsonConstraint(schema, tokenizer);
  return [...tokenizer.encode(text), tokenizer.eos].every((token) => {
    const logits = new Float32Array(tokenizer.size);
    constraint.mask(logits);
    if (logits[token] === 0) constraint.push(token);
    return logits[token] === 0;
  });
}

const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const key = fc.constantFrom("a", "b", "ab", "_", "name", 'é"');
const small = fc.nat(3);
const bound = fc.oneof(
  fc.integer({ min: -30, max: 130 }),
  fc.integer({ min: -999, max: 999 }).map((n) => n / 100),
  fc.constantFrom(0, 1e-7, -1e21, 0.1 + 0.2, 2 ** 53),
);
const constant = fc.oneof(small, key, fc.constantFrom(null, true, 1.5, [], [1, "a"], {}, { a: 1 }, "\ud800"));
const { schema: anySchema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3, depthSize: "medium" },
    fc.oneof(
      some({ type: fc.constantFrom("number", "integer"), minimum: bound, maximum: bound }, ["type"]),
      some({ type: fc.constantFrom("number", "integer"), exclusiveMinimum: bound, exclusiveMaximum: bound }, ["type"]),
      some({ type: fc.constant("integer"), minimum: small, multipleOf: fc.constantFrom(3, 25) }),
      some({
        type: fc.constantFrom("string", ["string", "null"], ["boolean", "integer"]),
        minLength: small,
        maxLength: small,
      }),
      some({ enum: fc.array(constant, { minLength: 1 }), type: fc.constantFrom("integer", "string", "object") }, [
        "enum",
      ]),
      some({ const: constant }, ["const"]),
      fc.boolean(),
    ),
    some(
      { type: fc.constant("array"), items: tie("part"), prefixItems: tie("list"), minItems: small, maxItems: small },
      ["type"],
    ),
    some(
      {
        type: fc.constant("object"),
        properties: fc.dictionary(key, tie("part"), { maxKeys: 3, noNullPrototype: true }),
        required: fc.uniqueArray(key, { maxLength: 2 }),
        additionalProperties: tie("part"),
      },
      ["type"],
    ),
    some({ anyOf: tie("list"), minimum: bound, required: fc.constant(["a"]) }, ["anyOf"]),
    // Most of these are refused, so they are drawn less often.
    fc.oneof(some({ allOf: tie("list") }, ["allOf"]), some({ oneOf: tie("list") }, ["oneOf"])),
  ),
  part: fc.oneof(
    { weight: 5, arbitrary: tie("schema") },
    { weight: 1, arbitrary: some({ $ref: fc.constant("#"), maxItems: small }, ["$ref"]) },
  ),
  list: fc.array(tie("schema"), { minLength: 1, maxLength: 3 }),
}));

/** A schema that one of these meets must not be called impossible. */
const WITNESSES = [
  null,
  true,
  0,
  1,
  -1,
  0.5,
  75,
  -1e30,
  1e30,
  "",
  "a",
  "ab",
  "abc",
  [],
  [0],
  [null, null],
  {},
  { a: 1 },
];

test("random logits write JSON that a validator accepts, for random schemas, within any number of tokens", () => {
  const numRuns = effort(250, 10_000);
  let checked = 0;
  const property = fc.property(anySchema, fc.nat(), fc.integer({ min: 1, max: 60 }), (schema, seed, maxTokens) => {
    const validate = ajv.compile(schema);
    ajv.removeSchema();
    let texts: string[];
    try {
      texts = [generate(schema, seed, maxTokens), generate(schema, seed + 1, 80)];
    } catch (error) {
      expect(error.message).toMatch(/no value meets the schema|its shortest value takes|"oneOf"/);
      if (error.message.includes("no value")) expect(WITNESSES.filter((value) => validate(value))).toEqual([]);
      return;
    }
    for (const text of texts) expect(validate(JSON.parse(text)), text).toBe(true);
    checked++;
  });
  fc.assert(property, { seed: 1, numRuns });
  expect(checked).toBeGreaterThan(numRuns / 2);
});

test("a number is allowed just if it is within its bounds", () => {
  const cents = fc.integer({ min: -12_000, max: 12_000 }).map((n) => n / 100);
  const names = fc.tuple(
    fc.constantFrom("minimum", "exclusiveMinimum"),
    fc.constantFrom("maximum", "exclusiveMaximum"),
  );
  const property = fc.property(fc.constantFrom("number", "integer"), names, cents, cents, (type, [low, high], a, b) => {
    const schema = { type, [low]: Math.min(a, b), [high]: Math.max(a, b) + 2 };
    const validate = ajv.compile(schema);
    for (const value of [
      0,
      a,
      b,
      schema[high],
      Math.ceil(a),
      Math.floor(b),
      Number((a + 0.001).toFixed(3)),
      Math.round((a + b) / 2),
    ])
      expect(isAllowed(schema, String(value)), `${value}`).toBe(validate(value));
  });
  fc.assert(property, { seed: 1, numRuns: effort(30, 1000) });
});

const person = {
  type: "object",
  properties: {
    name: { type: "string", maxLength: 2 },
    age: { type: "integer" },
    friends: { type: "array", items: { $ref: "#" } },
  },
  required: ["age"],
};
const pet = (kind) => ({ properties: { kind: { const: kind } }, required: ["kind"], type: "object" });

// biome-ignore format: a schema a line
test.each([
  [person, ['{"age":3}', ' {\n  "name": "😀\\n",\n  "age": -1,\n  "friends": [{"age": 0}]\n}'], ["{}", '{"name":"abc","age":1}', '{"age":1.5}', '{"age":1,}', '{"age":01}', '{"age":1,"x":1}']],
  [{ type: "string", minLength: 1, maxLength: 1 }, ['"\\ud83d\\ude00"', '"\\u00E9"'], ['""', '"\\ud83d"', '"\n"', '"\\x"']],
  [{ properties: { a: { type: "null" } }, additionalProperties: { type: "number" } }, ['{"a":null,"ab":1e-3,"":2}'], ['{"a":1}', '{"\\u0061":1}', "1"]],
  [{}, ['[{"k":[true,null,"",-0.5E+2]}]', "6.022e23"], ["", "1e999", "[1 2]", "-"]],
  [{ items: [{ const: 1 }], additionalItems: { enum: ["x", 12] }, minItems: 2 }, ['[1,12,"x"]'], ["[1]", "[1,1]"]],
  [{ oneOf: [pet("cat"), pet("dog"), { type: "null" }] }, ['{"kind":"dog"}', "null"], ['{"kind":"cow"}']],
  [{ $defs: { "a/b": { type: "integer", multipleOf: 7 } }, $ref: "#/$defs/a~1b", exclusiveMinimum: 0 }, ["7", "1001"], ["0", "1000"]],
  [{ type: "number", exclusiveMinimum: 0, maximum: 1e-30 }, [`0.${"0".repeat(29)}1`], ["0", "0.0"]],
])("%j allows its texts and no others", (schema, good, bad) => {
  expect([...good, ...bad].filter((text) => isAllowed(schema, text))).toEqual(good);
});

test("with no limit on tokens, the value still ends", () => {
  for (let seed = 0; seed < 10; seed++) expect(ajv.validate(person, JSON.parse(generate(person, seed)))).toBe(true);
});

test("the limit counts tokens, not bytes", () => {
  const schema = { properties: { name: { type: "string" } }, required: ["name"] };
  expect(generate(schema, 1, 4)).toBe('{"name":""}');
  expect(() => generate(schema, 1, 3)).toThrow(
    "its shortest value takes 4 tokens, but maxTokens and the context leave room for 3",
  );
});

test("a deep value with two readings at each level takes no exponential time", () => {
  const list = (more) => ({ type: "array", items: { $ref: "#" }, ...more });
  expect(isAllowed({ anyOf: [list({}), list({ maxItems: 2 })] }, "[".repeat(60) + "]".repeat(60))).toBe(true);
});

test("a token that was ruled out cannot be pushed", () => {
  const constraint = new JsonConstraint(person, tokenizer);
  for (const token of [tokenizer.eos, tokenizer.bos, tokenizer.encode("[")[0], -1])
    expect(() => constraint.push(token)).toThrow("does not allow token");
});

// biome-ignore format: a case a line
test.each([
  ['at #/properties/a, weft cannot enforce the keyword "pattern"', { properties: { a: { pattern: "x" } } }],
  ['cannot enforce the keyword "format"', { format: "date" }],
  ['cannot enforce the keyword "uniqueItems"', { uniqueItems: true }],
  ['cannot enforce the keyword "maxlength"', { maxlength: 3 }],
  ['cannot enforce the keyword "oneOf"', { oneOf: [{ type: "number" }, { type: "integer" }] }],
  ["multipleOf must be a positive whole number", { multipleOf: 0.1 }],
  ["type must be among", { type: "int" }],
  ["a schema must be an object or a boolean", '{"type":"string"}'],
  ["$ref must point into the schema", { $ref: "other.json" }],
  ["which is not in the schema", { $ref: "#/$defs/gone" }],
  ["refers to itself with no array or object between", { anyOf: [{ $ref: "#" }, { type: "null" }] }],
  ["no value meets the schema", { type: "integer", minimum: 1.2, maximum: 1.8 }],
  ["no value meets the schema", { type: "object", properties: { next: { $ref: "#" } }, required: ["next"] }],
  ["is over 1048576 bytes long", { type: "array", minItems: 2000, items: { type: "string", minLength: 2000 } }],
])("a refusal says: %s", (cause, schema) => {
  expect(() => new JsonConstraint(schema, tokenizer)).toThrow(SchemaError);
  expect(() => new JsonConstraint(schema, tokenizer)).toThrow(cause);
});
