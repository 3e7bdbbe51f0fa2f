// WebGL goes on with zeros after an error, and does not say which call made it. Asking waits for the browser's GPU
// process, so calls are judged a stretch at a time, and only where one of them may have failed.
import { DeviceError, OutOfMemoryError } from "@weft/codegen";

/** The calls between two questions. */
export interface Stretch {
  /** Whether a texture was made in it, or a kernel first drawn with. Earlier calls only repeated what has worked. */
  isRisky: boolean;
  /** Set once it is known that one of its calls failed. */
  error?: DeviceError;
}

/** Keeps track of a context's errors. */
export class ErrorWatch {
  /** The stretch that calls now join. */
  current: Stretch = { isRisky: false };

  constructor(private readonly gl: WebGL2RenderingContext) {}

  /** Ends the current stretch, and gives its error. A lost context is the caller's to notice. */
  ask(): DeviceError | undefined {
    const { gl, current } = this;
    this.current = { isRisky: false };
    // Each kind of error has a flag of its own.
    const codes = new Set<GLenum>();
    for (let code = gl.getError(); code !== gl.NO_ERROR && !codes.has(code); code = gl.getError()) codes.add(code);
    if (codes.has(gl.OUT_OF_MEMORY)) {
      current.error = new OutOfMemoryError(
        "webgl: out of memory; dispose of tensors or use smaller ones, and compute again",
      );
    } else if (codes.size > 0) {
      current.error = new DeviceError(
        `webgl: the context refused a call with error ${[...codes]}; compute again, and report a bug if it recurs`,
      );
    }
    return current.error;
  }
}
