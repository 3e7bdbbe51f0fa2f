import { type DType, type DTypeKind, dtypes } from "@weft/dtype";

/** The scalar types of some kinds, for a pattern. */
export const ofKind = (...kinds: DTypeKind[]): DType[] =>
  Object.values(dtypes).filter(({ kind }) => kinds.includes(kind));
