// Arithmetic on shapes.

/** 0, 1, 2 and so on, up to but without `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** How many elements a shape has. */
export const elementsOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);
