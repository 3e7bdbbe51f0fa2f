// Finds the memory that can be an array of vec4. Its vector accesses must be aligned, and its stores must be whole
// vectors, since a store to one component may write all four and so undo another thread's.
import type { Expression, Program, Statement } from "../program.js";

/** How many of an int32's lowest bits are sure to be 0, given the same of its sources. */
function lowZeros(expression: Expression, [a, b, c]: readonly number[], names: ReadonlyMap<string, number>): number {
  const node = expression.cases;
  const second = Number(node.src[1]?.value);
  switch (node.op) {
    case "CONST": {
      const value = Number(node.arg);
      return value === 0 ? 32 : 31 - Math.clz32(value & -value);
    }
    case "VARIABLE":
      return names.get(node.arg.name) ?? 0;
    case "NEG":
      return a;
    case "ADD":
    case "SUB":
    case "MIN":
    case "MAX":
    case "MOD":
    case "OR":
      return Math.min(a, b);
    case "WHERE":
      return Math.min(b, c);
    case "AND":
      return Math.max(a, b);
    case "MUL":
      return Math.min(32, a + b);
    case "SHL":
      return Math.min(32, a + (second & 31));
    default:
      return 0;
  }
}

/** The scalar that a mask repeats in all its lanes, if there is one. */
export function scalarMask(mask: Expression): Expression | undefined {
  if (mask.dtype.lanes === 1) return mask;
  return mask.op === "VECTOR" && mask.src.every((lane) => lane.equals(mask.src[0])) ? mask.src[0] : undefined;
}

const isWhole = (mask?: Expression): boolean => !mask || scalarMask(mask) !== undefined;

type Use = "vector load" | "vector store" | "component load" | "other";

/**
 * The buffers and locals that are to be arrays of vec4, each with whether it is also read by components. Only those
 * reads can reach a last vector that the end of the memory cuts short.
 */
export function vectorMemory({ body }: Program): Map<string, boolean> {
  const names = new Map<string, number>();
  const uses = new Map<string, Set<Use>>();
  const note = (memory: string, use: Use): void => {
    uses.set(memory, (uses.get(memory) ?? new Set<Use>()).add(use));
  };

  function scan(root: Expression): number {
    const zeros = new Map<Expression, number>();
    for (const node of root.toposort()) {
      const sources = node.src.map((source) => zeros.get(source) ?? 0);
      zeros.set(node, lowZeros(node, sources, names));
      const [memory, , mask] = node.src;
      if (!memory?.is("BUFFER")) continue;
      const isVector = node.dtype.lanes > 1;
      if (node.op !== "LOAD" || (isVector && sources[1] < 2)) note(memory.arg.name, "other");
      else if (isVector) note(memory.arg.name, "vector load");
      if (!isVector || !isWhole(mask)) note(memory.arg.name, "component load");
    }
    return zeros.get(root) ?? 0;
  }

  function visit(statement: Statement): void {
    switch (statement.kind) {
      case "let":
      case "assign": {
        const zeros = scan(statement.value);
        if (statement.kind === "let" && !statement.mutable) names.set(statement.name, zeros);
        break;
      }
      case "store": {
        const { buffer, index, value, mask } = statement;
        note(buffer, scan(index) >= 2 && value.dtype.lanes > 1 && isWhole(mask) ? "vector store" : "other");
        scan(value);
        if (mask) scan(mask);
        break;
      }
      case "for":
      case "if":
      case "while":
        if (statement.kind === "if") scan(statement.condition);
        statement.body.forEach(visit);
        break;
      case "matrix":
        if ("value" in statement) scan(statement.value);
        if ("mask" in statement && statement.mask) scan(statement.mask);
        if ("index" in statement) scan(statement.index);
        if ("buffer" in statement) note(statement.buffer, "other");
    }
  }

  body.forEach(visit);
  const vectors = new Map<string, boolean>();
  for (const [memory, all] of uses) {
    const isMixed = all.has("component load");
    if (!all.has("other") && (all.has("vector load") || all.has("vector store") || !isMixed))
      vectors.set(memory, isMixed);
  }
  return vectors;
}
