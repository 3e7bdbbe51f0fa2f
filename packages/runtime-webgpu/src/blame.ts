// Which buffers a failure spoils: those that its launch writes, and those that are computed from them.
import type { DeviceError } from "@weft/runtime";
import type { Dispatch } from "./submit.js";

/** A dispatch, with the buffers that it was given. */
export interface Use<Buffer> {
  readonly dispatch: Dispatch;
  readonly buffers: readonly Buffer[];
}

/**
 * Follows failures through some launches in order. It gives the error for each buffer that they leave spoiled, and the
 * dispatches that meet none. `before` tells what was wrong with a buffer at the start.
 */
export function blame<Buffer>(
  uses: readonly Use<Buffer>[],
  before: (buffer: Buffer) => DeviceError | undefined,
): { readonly spoiled: Map<Buffer, DeviceError>; readonly sound: Dispatch[] } {
  const spoiled = new Map<Buffer, DeviceError>();
  const sound: Dispatch[] = [];
  for (const { dispatch, buffers } of uses) {
    let { error } = dispatch.kernel.compilation;
    for (const buffer of buffers) error ??= spoiled.get(buffer) ?? before(buffer);
    if (!error) sound.push(dispatch);
    else
      for (const [i, buffer] of buffers.entries())
        if (dispatch.kernel.layout.key[i] === "w") spoiled.set(buffer, error);
  }
  return { spoiled, sound };
}
