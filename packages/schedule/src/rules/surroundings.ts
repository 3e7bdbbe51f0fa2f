// What a rule may ask about the graph around its match, which a pattern cannot show.
import type { UOp } from "@weft/uop";
import { postorder } from "@weft/uop/internal";

/** The context of the rules that choose another algorithm. It only says what pays: a rule is right whatever it hears. */
export interface Surroundings {
  /** Whether a node depends on nothing but inputs that seldom change. */
  isConstant(node: UOp): boolean;
  /**
   * Whether the nodes between a root and its operands serve that root alone. If a backward pass reads one of them too,
   * then replacing the root would add work.
   */
  isPrivate(root: UOp, operands: readonly UOp[]): boolean;
}

/** The surroundings of the nodes of one graph, which has each node after its sources. Of any other node nothing is private. */
export function surroundingsOf(nodes: readonly UOp[], constants: ReadonlySet<UOp>): Surroundings {
  let users: Map<UOp, UOp[]> | undefined;
  const usersOf = (node: UOp): readonly UOp[] | undefined => {
    if (!users) {
      users = new Map(nodes.map((each) => [each, []]));
      for (const user of nodes) for (const source of user.src) users.get(source)?.push(user);
    }
    return users.get(node);
  };

  const constancy = new Map<UOp, boolean>();
  const isConstant = (node: UOp): boolean => constancy.get(node) ?? findConstancy(node);
  function findConstancy(node: UOp): boolean {
    for (const each of postorder([node], (parent) => (constancy.has(parent) ? [] : parent.src))) {
      if (constancy.has(each)) continue;
      const isGiven = each.op === "INPUT" || each.op === "VARIABLE";
      constancy.set(each, isGiven ? constants.has(each) : each.src.every((source) => constancy.get(source)));
    }
    return constancy.get(node) === true;
  }

  function isPrivate(root: UOp, operands: readonly UOp[]): boolean {
    const between = new Set([root]);
    // Only what is computed from an operand counts: a constant may well be shared.
    for (const node of postorder([root], (parent) => (operands.includes(parent) ? [] : parent.src))) {
      if (operands.includes(node)) continue;
      if (node.src.some((source) => between.has(source) || operands.includes(source))) between.add(node);
    }
    return [...between].every((node) => usersOf(node)?.every((user) => node === root || between.has(user)));
  }

  return { isConstant, isPrivate };
}
