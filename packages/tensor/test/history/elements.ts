// The model's numbers. Each remembers what it was computed from, so no op of the model needs a derivative of its own.
// They are small whole numbers, which float32 adds and multiplies exactly in any order. NaN stands for an element
// that was computed from a failure.

/** The model cannot say what weft must give, so the command that asked is left out of the program. */
export class Unsuitable extends Error {}

const LARGEST = 4096;

function exact(number) {
  if (Math.abs(number) > LARGEST) throw new Unsuitable("a sum of such numbers could round");
  // A sum of nothing but -0 may come out with either sign, so zeros have none here.
  return number + 0;
}

/** `terms` are pairs of an element that it depends on, and its slope with respect to that element. */
export function element(value, terms = []) {
  return { value: exact(value), terms: terms.filter(([source]) => source.leaf || source.terms.length > 0) };
}

/** The element at a position of a tensor that collects a gradient. */
export const leafElement = (value, leaf, position) => ({ value, terms: [], leaf, position });

export const FAILED = element(Number.NaN);

export const isFailed = ({ value }) => Number.isNaN(value);

export const times = (a, b) =>
  element(a.value * b.value, [
    [a, b.value],
    [b, a.value],
  ]);

export const total = (elements) =>
  element(
    elements.reduce((sum, { value }) => sum + value, 0),
    elements.map((each) => [each, 1]),
  );

/** The slope of `root` with respect to each element that it was computed from. */
export function slopesOf(root) {
  const sourcesFirst = new Set();
  const visit = (each) => {
    if (sourcesFirst.has(each)) return;
    for (const [source] of each.terms) visit(source);
    sourcesFirst.add(each);
  };
  visit(root);

  const slopes = new Map([[root, 1]]);
  for (const each of [...sourcesFirst].reverse()) {
    for (const [source, slope] of each.terms) {
      slopes.set(source, exact((slopes.get(source) ?? 0) + exact(slopes.get(each) * slope)));
    }
  }
  return slopes;
}
