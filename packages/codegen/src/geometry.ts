// The numbers of one launch, from the values of a program's variables.
import { convert, type Scalar } from "@weft/dtype";
import type { Size } from "@weft/uop";
import { aluFunction, isAlu, mapGraph } from "@weft/uop/internal";
import type { Launch } from "./backend.js";
import { CompileError } from "./errors.js";
import type { Lowered } from "./linearize/linearize.js";

/** The part of a launch that does not depend on the device. */
export type Geometry = Omit<Launch, "kernel" | "buffers">;

type Variables = Readonly<Record<string, Scalar>>;

function lookUp(name: string, variables: Variables): Scalar {
  if (!Object.hasOwn(variables, name)) throw new CompileError(`no value was given for the variable ${name}`);
  return variables[name];
}

/** The value of a size. A variable outside its limits is refused, since kernels were simplified within them. */
export function valueOfSize(size: Size, variables: Variables): number {
  if (typeof size === "number") return size;
  const value = mapGraph<Scalar>(size, (node, sources) => {
    if (isAlu(node.op)) return aluFunction(node.op, node.dtype, node.src[0].dtype)(...sources);
    if (!node.is("VARIABLE")) return node.value ?? 0;
    const { name, min, max } = node.arg;
    const given = lookUp(name, variables);
    if (given < min || given > max) throw new RangeError(`${name} is ${given}, but must be from ${min} to ${max}`);
    return convert(node.dtype, given);
  });
  return Number(value);
}

/** The scalars and sizes with which to launch a program. */
export function geometryOf({ program, grid, locals, work, parameters }: Lowered, variables: Variables): Geometry {
  const measure = (size: Size): number => valueOfSize(size, variables);
  return {
    scalars: program.scalars.map((scalar, i) => {
      const { name, dtype } = parameters?.[i] ?? scalar;
      const value = convert(dtype, lookUp(name, variables));
      return convert(scalar.dtype, parameters?.[i].isHigh ? BigInt(value) >> 32n : value);
    }),
    locals: locals.map(measure),
    grid: grid.map(measure),
    work: measure(work),
  };
}
