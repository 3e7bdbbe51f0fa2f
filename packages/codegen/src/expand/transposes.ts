// A vector whose lanes lie apart in memory takes a load for each. Where as many such vectors as there are lanes lie side
// by side, they are the columns of a square. Its rows are loaded whole, and transposed in registers.
import { load, UOp } from "@weft/uop";

const isPlainLoad = ({ op, src }: UOp): boolean => op === "LOAD" && src.length === 2 && src[0].op !== "AFTER";

// Interleaving transposes only a square whose side is a power of two.
const isGathered = ({ op, dtype, src }: UOp): boolean =>
  op === "VECTOR" &&
  Number.isInteger(Math.log2(dtype.lanes)) &&
  dtype.kind !== "bool" &&
  src[0] !== src[1] &&
  src.every(isPlainLoad);

/** The columns of a square. Each round interleaves the first half of the rows with the second. */
function transposed(rows: readonly UOp[]): readonly UOp[] {
  const half = rows.length / 2;
  const interleaved = (vectors: readonly UOp[]): UOp[] =>
    vectors.map((_, i) => {
      const pair = [vectors[i >> 1], vectors[half + (i >> 1)]];
      return UOp.vector(vectors.map((_, lane) => pair[lane % 2].lane((i % 2) * half + (lane >> 1))));
    });
  let vectors = rows;
  for (let width = 1; width < rows.length; width *= 2) vectors = interleaved(vectors);
  return vectors;
}

/** The expanded and simplified kernel with its squares transposed. It reads the same elements. */
export function transposeInRegisters(root: UOp, simplify: (node: UOp) => UOp): UOp {
  const gathered = new Set(root.toposort().filter(isGathered));
  const replacements = new Map<UOp, UOp>();
  const beside = (column: UOp): UOp =>
    column.withSources(column.src.map(({ src: [memory, index] }) => load(memory, simplify(index.add(1)))));
  for (const first of gathered) {
    const { lanes } = first.dtype;
    if (gathered.size < lanes) break;
    const columns: UOp[] = [];
    for (let next = first; columns.length < lanes && gathered.delete(next); next = beside(next)) columns.push(next);
    if (columns.length < lanes) continue;
    const rows = first.src.map(({ src: [memory, index] }) => load(memory, index, undefined, lanes));
    for (const [i, column] of transposed(rows).entries()) replacements.set(columns[i], column);
  }
  return replacements.size > 0 ? root.substitute(replacements) : root;
}
