import { makeInputs, workloads } from "../workloads.mjs";

// The first of these that gave a result is the reference. weft never is.
const TRUST_ORDER = ["ort-node", "ort-web", "ort-web-io", "jax-js", "tfjs"];

/** max |got - want| / max |want|; NaN if either holds one. */
export function maxError(got, want) {
  let error = 0;
  let scale = 0;
  for (let i = 0; i < want.length; i++) {
    error = Math.max(error, Math.abs(got[i] - want[i]));
    scale = Math.max(scale, Math.abs(want[i]));
  }
  return error / scale;
}

/**
 * For training: the worst relative L2 error in how far each parameter tensor moved, so that a wrong
 * gradient cannot hide behind the initial values. L2, because rounding may flip a relu or a maxpool.
 */
function updateError(got, want, initials) {
  let at = 0;
  const errors = initials.map((initial) => {
    let error = 0;
    let scale = 0;
    for (let i = 0; i < initial.length; i++, at++) {
      error += (got[at] - want[at]) ** 2;
      scale += (want[at] - initial[i]) ** 2;
    }
    return Math.sqrt(error / scale);
  });
  return Math.max(...errors);
}

/** Sets `relativeError` on each entry, and `error` on the wrong ones. Returns the reference's name. */
export function check(name, entries) {
  const { params, tolerance = 1e-4 } = workloads[name];
  const finished = entries.filter((e) => !e.error);
  const reference = TRUST_ORDER.map((n) => finished.find((e) => e.engine === n)).find(Boolean);
  if (!reference || finished.length < 2) return null;

  const want = reference.outputs[0];
  const inputs = params && makeInputs(name);
  const errorOf = (got) => {
    if (got.length !== want.length) return Infinity;
    return params
      ? updateError(
          got,
          want,
          params.map((p) => inputs[p].data),
        )
      : maxError(got, want);
  };
  for (const entry of finished) {
    entry.relativeError = Math.max(...entry.outputs.map(errorOf));
    if (entry.relativeError <= tolerance) continue;
    entry.error = `wrong result: relative error ${entry.relativeError.toPrecision(2)} against ${reference.engine}`;
  }
  return reference.engine;
}
