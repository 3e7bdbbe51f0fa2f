// The operands that rules are written in. A letter means the same in every family of rules.
import { type DType, type DTypeKind, dtypes } from "@weft/dtype";
import { UPat } from "@weft/uop";

/** The scalar types of some kinds, for a pattern. */
export const ofKind = (...kinds: DTypeKind[]): DType[] =>
  Object.values(dtypes).filter(({ kind }) => kinds.includes(kind));

/** The integers that wrap. */
export const machineTypes = /* @__PURE__ */ ofKind("signed", "unsigned");

/** Those, and `index`. */
export const wholeTypes = /* @__PURE__ */ ofKind("signed", "unsigned", "index");

/** Any nodes. */
export const x = /* @__PURE__ */ UPat.var("x");
export const y = /* @__PURE__ */ UPat.var("y");
export const z = /* @__PURE__ */ UPat.var("z");

/** Constants. */
export const a = /* @__PURE__ */ UPat.cvar("a");
export const b = /* @__PURE__ */ UPat.cvar("b");
export const c = /* @__PURE__ */ UPat.cvar("c");

/** Bools. */
export const p = /* @__PURE__ */ UPat.var("p", dtypes.bool);
export const q = /* @__PURE__ */ UPat.var("q", dtypes.bool);

/** `x`, where it has one of some types. */
export const index = /* @__PURE__ */ UPat.var("x", dtypes.index);
export const integer = /* @__PURE__ */ UPat.var("x", machineTypes);
export const whole = /* @__PURE__ */ UPat.var("x", wholeTypes);
export const float = /* @__PURE__ */ UPat.var("x", /* @__PURE__ */ ofKind("float"));
export const bits = /* @__PURE__ */ UPat.var("x", /* @__PURE__ */ ofKind("signed", "unsigned", "bool"));

/** Quotients and remainders, truncated and floored. */
export const divisions = ["IDIV", "MOD", "FLOOR_DIV", "FLOOR_MOD"] as const;
