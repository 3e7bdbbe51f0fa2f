// A program as one function: it reads its arguments, and then runs its body for a run of grid points.
import { isInteger, limits } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Statement } from "../program.js";
import { MemoryPrinter } from "./memory.js";

/** Prints a program as a file. */
export class FunctionPrinter extends MemoryPrinter {
  // The prefix keeps it apart from the C library's functions.
  readonly entryPoint = this.ownName(`weft_${this.program.name.replace(/\W/g, "_")}`);

  /** The file's text. */
  print(): string {
    const { buffers, scalars, locals, grid, body, threads = 1 } = this.program;
    if (threads !== 1) this.unsupported("a workgroup of several threads");
    this.globals.push(this.entryPoint);
    const slot = this.helper(
      "slot",
      (name) => `typedef union { void *address; long long wide; double number; } ${name};`,
    );
    const [given, first, last, scratch, point] = ["arguments", "first", "last", "scratch", "point"].map((name) =>
      this.ownName(name),
    );
    let slots = 0;
    const next = (field: string): string => `${given}[${slots++}].${field}`;

    const prologue = [
      ...buffers.map(
        ({ name, dtype, written }) =>
          `${written ? "" : "const "}${this.type(dtype)} *${this.name(name)} = ${next("address")};`,
      ),
      ...scalars.map(({ name, dtype }) => {
        const field = isInteger(dtype) && dtype.bits === 64 ? "wide" : "number";
        return `${this.declaration(this.name(name), dtype, false)} = ${next(field)};`;
      }),
      ...locals.map(
        ({ name, dtype }) => `${this.type(dtype)} *${this.name(name)} = (void *)(${scratch} + (int)${next("number")});`,
      ),
    ];
    const extents = grid.map(({ name, dtype, extent }) => {
      const passed = next("number");
      this.overflow.count(name, UOp.const(dtype, extent ?? limits(dtype).max));
      // A grid with an empty axis is never launched, but a compiler would warn of the zero divisor.
      if (extent !== undefined) return String(Math.max(extent, 1));
      prologue.push(`const int ${this.ownName(`${name}_extent`)} = ${passed};`);
      return this.ownName(`${name}_extent`);
    });
    const axes = grid.map(({ name, dtype }, axis) => {
      const quotient = [point, ...extents.slice(axis + 1)].join(" / ");
      return `  ${this.declaration(this.name(name), dtype, false)} = ${quotient}${axis > 0 ? ` % ${extents[axis]}` : ""};`;
    });

    const loop = [
      `for (unsigned ${point} = ${first}; ${point} < (unsigned)${last}; ${point}++) {`,
      ...axes,
      ...this.block(body),
      "}",
    ];
    const entry = [
      `void ${this.entryPoint}(const ${slot} *${given}, int ${first}, int ${last}, char *${scratch}) {`,
      ...[...prologue, ...loop].map((line) => `  ${line}`),
      "}",
    ];
    const isType = (helper: string): boolean => helper.startsWith("typedef");
    const types = ["// Compile with -ffp-contract=off.", ...this.helpers.filter(isType)].join("\n");
    return `${[types, ...this.helpers.filter((helper) => !isType(helper)), entry.join("\n")].join("\n\n")}\n`;
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind === "for") this.overflow.count(statement.name, statement.extent);
    if (statement.kind === "let" && !statement.mutable) this.overflow.define(statement.name, statement.value);
    return super.statement(statement);
  }
}
