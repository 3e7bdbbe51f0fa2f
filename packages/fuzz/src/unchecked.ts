// What a search leaves out, in words.
import type { Rule, UPat } from "@weft/uop";
import type { Search } from "./search.js";

const partsOf = (pattern: UPat): UPat[] =>
  pattern.variants().flatMap((variant) => [variant, ...(variant.src ?? []).flatMap(partsOf)]);

/** What no search reaches, and so no proof either. */
export function leftOutBy<Context>({ settings, firings }: Search<Context>): string[] {
  const metVectors =
    settings.vectors || firings.some(({ rewrite }) => rewrite.graph.some(({ dtype }) => dtype.lanes > 1));
  return [...(metVectors ? [] : ["vectors"]), ...(settings.context === undefined ? [] : ["any other context"])];
}

/** The kinds of input that a rule may meet, and on which it was not tried. */
export function uncheckedBy<Context>(search: Search<Context>, { pattern, tolerance }: Rule<Context>): string[] {
  const parts = partsOf(pattern);
  const has = (...wanted: string[]): boolean => parts.some(({ ops }) => ops?.some((op) => wanted.includes(op)));
  const isOpen = parts.some(({ ops, conditions }) => conditions.rest && String(ops) !== "VECTOR");
  const exchanged = search.firings.find(({ rewrite }) => rewrite.latitude.exchanged)?.rewrite.latitude.exchanged;
  const idle = search.idleTypes();
  return [
    ...leftOutBy(search),
    idle.length > 0 && `${idle.join(", ")}, on which it declined every input`,
    search.isCutShort && "confined constants at some types, which need more `runs`",
    !!tolerance && "floats that are not of size 1/4 to 2",
    search.isOnTensors && "tensors with over four dimensions or a size over 4",
    has("LOOP", "FOLD", "RESULT") && "loops of over 256 iterations",
    has("FOLD", "RESULT") && "folds that find a position or have their own combiner",
    isOpen && "nodes with over four sources",
    exchanged && `a device's own error in ${exchanged.op}`,
  ].filter((entry) => typeof entry === "string");
}

/** The fields of a report that say how far a search went. One that would be empty is left out. */
export const coverage = <Context>({ everyValue }: Search<Context>, unchecked: readonly string[]) => ({
  ...(everyValue.size > 0 && { everyValue: [...everyValue] }),
  ...(unchecked.length > 0 && { unchecked }),
});
