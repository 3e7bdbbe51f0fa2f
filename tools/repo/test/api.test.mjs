import { expect, test } from "vitest";
import { checkApi, makeApi, writeApi } from "../src/api.mjs";
import { writeFiles } from "../src/workspace.mjs";
import { folder, packageFiles } from "./fixture.mjs";

const exports = { ".": "./dist/index.js", "./internal": "./dist/internal.js" };
const workspace = () =>
  folder({
    ...packageFiles("a", { exports, description: "Boxes" }),
    "packages/a/dist/internal.d.ts": "export declare const secret: number;",
    "packages/a/dist/index.d.ts": `
      export { Box, variance as var } from "./box.js";
      /** More. */
      export * as F from "./more.js";`,
    "packages/a/dist/more.d.ts": 'export * from "./twice.js";',
    "packages/a/dist/twice.d.ts": "/** Doubles. */ export declare const twice: (f: () => void) => number;",
    "packages/a/dist/ops.d.ts": `
      /** Puts a thing in \`a\`. */ export declare const fill: (a: Box, thing: string) => Box;
      /** Shakes \`box\`. */ export declare function shake(box: Box): void;`,
    "packages/a/dist/box.d.ts": `
      import type * as ops from "./ops.js";
      /** Options. */
      export interface Options { /** How far. */ readonly far?: number; }
      declare class Base { /** Opens it. */ open(this: Box): void; }
      declare class Lid { /** Shuts it. */ shut(this: Box): void; }
      export interface Box extends Lid, MethodsOf<typeof ops> {}
      /** A box. */
      export declare class Box extends Base { #private; private secret; /** @internal */ secretToo: number; }
      /**
       * The spread
       * of a box.
       */
      export declare function variance(box: Box, options?: import("./box.js").Options): number;`,
  });

test("a page has the public names, what they inherit and the types that they name", () => {
  const page = makeApi(workspace()).pages["a.md"];
  expect(page.split("\n").filter((line) => /^ *- /.test(line))).toEqual([
    "- `class Box` A box.",
    "  - `open(): void` Opens it.",
    "  - `shut(): void` Shuts it.",
    "  - `fill(thing: string): Box` Puts a thing in `this`.",
    "  - `shake(): void` Shakes `this`.",
    "- `var(box: Box, options?: Options): number` The spread of a box.",
    "- `F.twice(f: () => void): number` Doubles.",
    "- `interface Options` Options.",
    "  - `readonly far?: number` How far.",
  ]);
});

test("comments on nested fields and on the alternatives of a union are shown under their parent", () => {
  const declarations = `
    /** A target. */
    export interface Target {
      /** Groups. */ groups?: { size: number; /** Warps. */ warps?: { /** How many. */ count: number } };
      plain: { a: 1 };
    }
    /** A step. */
    export type Step = /** Stops. */ { kind: "stop" }
      /** Goes. */ | ({ kind: "go" } & { /** How far. */ far: number }) | { kind: "rest" };
    /** Runs. */
    export declare function run(options: { /** Quietly. */ quiet?: boolean }): void;`;
  const root = folder({ ...packageFiles("a"), "packages/a/dist/index.d.ts": declarations });
  expect(makeApi(root).pages["a.md"].match(/^ *- .*/gm)).toEqual([
    "- `run(options: { … }): void` Runs.",
    "  - `quiet?: boolean` Quietly.",
    "- `type Step = …` A step.",
    '  - `{ kind: "stop" }` Stops.',
    '  - `({ kind: "go" } & { … })` Goes.',
    "    - `far: number` How far.",
    '  - `{ kind: "rest" }`',
    "- `interface Target` A target.",
    "  - `groups?: { … }` Groups.",
    "    - `size: number`",
    "    - `warps?: { … }` Warps.",
    "      - `count: number` How many.",
    "  - `plain: { a: 1 }`",
  ]);
});

test.each([
  ["a protected member of a class that users extend", "print(): string", "print(): void"],
  ["a field that becomes readonly", "size: number", "readonly size: number"],
  ["a class that is left only as a type", "{ Printer }", "{ type Printer }"],
  ["a type that another package does not export", "far: number", "far: string"],
])("the check fails on a change to %s", (_, before, after) => {
  const files = {
    "packages/a/dist/index.d.ts": 'export { Printer } from "./printer.js";',
    "packages/a/dist/printer.d.ts": `import type { Hidden } from "@weft/b/internal";
      /** Prints. */ export declare abstract class Printer { size: number; at: Hidden; protected print(): string; }`,
    "packages/b/dist/index.d.ts": "",
    "packages/b/dist/internal.d.ts": "export interface Hidden { far: number; }",
  };
  const root = folder({ ...packageFiles("a", { exports }), ...packageFiles("b", { exports }), ...files });
  writeApi(root);
  for (const [path, text] of Object.entries(files)) writeFiles(root, { [path]: text.replace(before, after) });
  expect(checkApi(root)).toEqual([expect.stringMatching(/a\.md is out of date/)]);
});

test("missing, stale and leftover pages fail, and so does an export with no doc comment", () => {
  const root = workspace();
  expect(checkApi(root)).toHaveLength(2);
  writeApi(root);
  expect(checkApi(root)).toEqual([]);
  writeFiles(root, { "docs/api/gone.md": "", "packages/a/dist/twice.d.ts": "export declare const twice: number;" });
  expect(checkApi(root)).toEqual([
    "@weft/a: F: twice has no doc comment",
    "docs/api/a.md is out of date; run `pnpm docs:api`",
    "docs/api/gone.md is out of date; run `pnpm docs:api`",
  ]);
});
