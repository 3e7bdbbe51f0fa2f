// A program as one function: it reads its arguments, and then runs its body for a run of grid points.
import { isInteger } from "@weft/dtype";
import type { Rendered } from "../backend.js";
import type { Program } from "../program.js";
import { MemoryPrinter } from "./memory.js";

/**
 * A program as C with GCC's vector types, which Clang has too. It includes no header. Compile it with
 * `-ffp-contract=off`, or else the compiler may round a product and a sum as one.
 */
export interface CCode extends Rendered {
  /**
   * The name of `void f(const slot *arguments, int first, int last, char *scratch)`.
   *
   * A call runs the grid points from `first` up to but not including `last`, numbered with the last axis fastest.
   * Calls that run at the same time need different `scratch` pointers. A slot is a union of a pointer, a `long long`
   * and a `double`, and the call only reads them:
   * 1. for each buffer, its address;
   * 2. for each scalar, its value: as a `long long` if it is a 64-bit integer, and otherwise as a `double`;
   * 3. for each local, its distance in bytes from `scratch`, as a `double`;
   * 4. for each grid axis, its extent, as a `double`.
   *
   * A bool takes one byte of memory, which is 0 or 1.
   */
  readonly entryPoint: string;
  /** Every name that the source defines outside a function. Renaming them lets several kernels share one file. */
  readonly globals: readonly string[];
}

/**
 * The printer of `cRenderer`, to extend. It spells out what C leaves undefined, such as signed overflow, division by 0,
 * long shifts and casts out of range. What it writes for scalars is C++ too, given the `type` of bool.
 */
export class CPrinter extends MemoryPrinter {
  /** A renderer's `render`, which prints each program with a new instance of this class, or of yours. */
  static get render(): (program: Program) => CCode {
    return (program) => {
      const printer = new this(program);
      const source = printer.print();
      return { source, entryPoint: printer.entryPoint, globals: [printer.entryPoint, ...printer._globals] };
    };
  }

  /** The name of the kernel's function. Its prefix keeps it apart from the C library's. */
  protected readonly entryPoint = this.ownName(`weft_${this.program.name.replace(/\W/g, "_")}`);

  /** The file's text. For another calling convention, put a heading around `block(program.body)`, after `helpers`. */
  protected print(): string {
    const { buffers, scalars, locals, grid, body, threads = 1 } = this.program;
    if (threads !== 1) this.unsupported("a workgroup of several threads");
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
    const extents = grid.map(({ name, extent }) => {
      const passed = next("number");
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
}
