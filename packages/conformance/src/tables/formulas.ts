// What the formulas of tables are made of.
import type { DType } from "@weft/dtype";
import type { AluOp, UOp } from "@weft/uop";
import { aluOps, isDefinedOn } from "@weft/uop/internal";
import { named } from "../build/statements.js";

/** The variables a, b and c. */
export const operandsOf = (dtype: DType): UOp[] => ["a", "b", "c"].map((name) => named(name, dtype));

/** The operations that a type has, but for the casts. */
export const opsOn = (dtype: DType): AluOp[] => aluOps.filter((op) => isDefinedOn(op, dtype) && !op.endsWith("CAST"));

/** Those of them whose names match. */
export const opsLike = (dtype: DType, names: RegExp): AluOp[] => opsOn(dtype).filter((op) => names.test(op));
