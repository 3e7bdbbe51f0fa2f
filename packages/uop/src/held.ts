// The nodes that an argument holds, such as sizes.
import { isRecord } from "./structure.js";
import { UOp } from "./uop.js";

/** The nodes in an argument, in order. */
export function nodesIn(arg: unknown): UOp[] {
  if (arg instanceof UOp) return [arg];
  return isRecord(arg) ? Object.values(arg).flatMap(nodesIn) : [];
}

/** An argument with each of its nodes changed. */
export function mapNodes(arg: unknown, map: (node: UOp) => unknown): unknown {
  if (arg instanceof UOp) return map(arg);
  if (Array.isArray(arg)) return arg.map((item) => mapNodes(item, map));
  if (!isRecord(arg)) return arg;
  return Object.fromEntries(Object.entries(arg).map(([key, value]) => [key, mapNodes(value, map)]));
}
