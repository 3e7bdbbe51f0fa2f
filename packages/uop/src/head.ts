// An operation together with a type, as one object. A node's hash starts from it, and a matcher files its rules by it.
import type { DType } from "@weft/dtype";
import type { Op } from "./ops.js";
import { hashText, mix } from "./structure.js";

/** What the nodes of one operation and one type share. */
export interface Head {
  readonly hash: number;
}

const heads = /* @__PURE__ */ new Map<Op, Map<DType, Head>>();

function addHead(op: Op, dtype: DType): Head {
  const head = { hash: mix(hashText(op), hashText(dtype.name)) };
  heads.set(op, (heads.get(op) ?? new Map()).set(dtype, head));
  return head;
}

/** The one `Head` for an operation and a type. */
export const headOf = (op: Op, dtype: DType): Head => heads.get(op)?.get(dtype) ?? addHead(op, dtype);
