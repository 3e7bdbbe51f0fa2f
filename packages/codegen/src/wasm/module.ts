// The sections around kernels' functions.
import { END, I32 } from "./codes.js";
import { type Code, flatten, unsigned } from "./encoding.js";

const PARAMETERS = [I32, I32, I32, I32];
const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const CODE_SECTION = 10;

/** A kernel's function: its size, its locals and its instructions. */
interface KernelFunction {
  readonly name: string;
  readonly bytes: ArrayLike<number>;
}

function sized(code: Code): Code {
  const bytes = flatten(code);
  return [unsigned(bytes.length), bytes];
}

const text = (value: string): Code => sized([...new TextEncoder().encode(value)]);
const list = (items: readonly Code[]): Code => sized([unsigned(items.length), items]);

/** A module that imports a shared `env.memory`, and exports its functions as `run`, `run1`, `run2` and so on. */
function moduleOf(functions: readonly KernelFunction[], labels: readonly string[]): Uint8Array<ArrayBuffer> {
  const count = unsigned(functions.length);
  const size = functions.reduce((sum, { bytes }) => sum + bytes.length, count.length);
  const exports = functions.map((_, i) => [text(`run${i || ""}`), 0, unsigned(i)]);
  const before = flatten([
    HEADER,
    [1, list([[0x60, sized(PARAMETERS), 0]])],
    // Shared, of one page or more. Any memory whose maximum is 4 GiB or less matches.
    [2, list([[text("env"), text("memory"), 2, 3, 1, unsigned(0x10000)]])],
    [3, list(functions.map(() => 0))],
    [7, list([...exports, ...labels.map((label) => [text(label), 2, 0])])],
    [CODE_SECTION, unsigned(size), count],
  ]);
  // The name section lets profiles and stack traces name the kernels.
  const after = flatten([0, sized([text("name"), 1, list(functions.map(({ name }, i) => [unsigned(i), text(name)]))])]);
  const module = new Uint8Array(before.length + size - count.length + after.length);
  let position = 0;
  for (const part of [before, ...functions.map(({ bytes }) => bytes), after]) {
    module.set(part, position);
    position += part.length;
  }
  return module;
}

/** The module of one kernel, whose function takes four i32 and has the given body. */
export function encodeModule(
  name: string,
  locals: readonly number[],
  body: readonly number[],
): Uint8Array<ArrayBuffer> {
  const start = flatten([unsigned(locals.length), locals.map((type) => [1, type])]);
  return moduleOf([{ name, bytes: unsigned(start.length + body.length + 1).concat(start, body, END) }], []);
}

/** The function in a module that `encodeModule` has written. */
function functionIn(module: Uint8Array): Uint8Array {
  for (let position = HEADER.length; ; ) {
    const section = module[position++];
    let size = 0;
    for (let shift = 0, hasMore = true; hasMore; shift += 7) {
      hasMore = module[position] > 0x7f;
      size |= (module[position++] & 0x7f) << shift;
    }
    // The section begins with its count of functions, which is 1.
    if (section === CODE_SECTION) return module.subarray(position + 1, position + size);
    position += size;
  }
}

/** One module with the kernels of several that `wasmRenderer` has written. It also exports its memory as `label`. */
export const linkKernels = (
  kernels: readonly { readonly name: string; readonly binary: Uint8Array }[],
  label: string,
): Uint8Array<ArrayBuffer> =>
  moduleOf(
    kernels.map(({ name, binary }) => ({ name, bytes: functionIn(binary) })),
    [label],
  );
