// The sections around a kernel's one function.
import { END, I32 } from "./codes.js";
import { type Code, flatten, unsigned } from "./encoding.js";

const PARAMETERS = [I32, I32, I32, I32];

function sized(code: Code): Code {
  const bytes = flatten(code);
  return [unsigned(bytes.length), bytes];
}

const text = (value: string): Code => sized([...new TextEncoder().encode(value)]);

/** A module that imports a shared `env.memory` and exports `run`, a function of four i32 with the given body. */
export function encodeModule(
  name: string,
  locals: readonly number[],
  body: readonly number[],
): Uint8Array<ArrayBuffer> {
  const start = flatten([unsigned(locals.length), locals.map((type) => [1, type])]);
  const size = start.length + body.length + 1;
  const entry = flatten([1, unsigned(size)]);
  const before = flatten([
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    [1, sized([1, 0x60, sized(PARAMETERS), 0])],
    // Shared, of one page or more. Any memory whose maximum is 4 GiB or less matches.
    [2, sized([1, text("env"), text("memory"), 2, 3, 1, unsigned(0x10000)])],
    [3, sized([1, 0])],
    [7, sized([1, text("run"), 0, 0])],
    [10, unsigned(entry.length + size), entry],
  ]);
  // The name section lets profiles and stack traces name the kernel.
  const after = flatten([END, 0, sized([text("name"), 1, sized([1, 0, text(name)])])]);
  return new Uint8Array(before.concat(start, body, after));
}
