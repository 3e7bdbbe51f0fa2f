// Limits on gradients, for between `backward` and an optimizer's step.
import { noGrad, Tensor, tensor } from "@weft/tensor";
import { composite, deviceOf, readOptions, realNumber, show, soundGradient, workingType } from "@weft/tensor/extend";

function gradientsOf(name: string, parameters: Tensor | Iterable<Tensor>): Tensor[] {
  const list = parameters instanceof Tensor ? [parameters] : parameters;
  if (typeof list?.[Symbol.iterator] !== "function") {
    throw new TypeError(`${name}: expected a list of tensors, such as model.parameters(), but got ${show(list)}`);
  }
  return [...new Set(list)].flatMap((parameter) => {
    deviceOf(name, [parameter]);
    return soundGradient(parameter) ?? [];
  });
}

/**
 * Scales the gradients down in place, so that their norm as one vector is at most `maxNorm`, and gives the norm that
 * they had. Its order, `normType`, is 2 unless given, and may be Infinity.
 */
export function clipGradNorm_(
  parameters: Tensor | Iterable<Tensor>,
  maxNorm: number,
  options?: { readonly normType?: number },
): Tensor {
  const name = "clipGradNorm_";
  const { normType: p = 2 } = readOptions(name, options, ["normType"]);
  for (const [label, value] of Object.entries({ maxNorm, normType: p }))
    if (value !== Infinity) realNumber(name, label, value, 0);
  if (p === 0) throw new RangeError(`${name}: normType must be above 0`);
  const gradients = gradientsOf(name, parameters).filter((grad) => !grad.size().includes(0));
  if (gradients.length === 0) return tensor(0);
  return noGrad(() =>
    composite(() => {
      const parts = gradients.map((grad) => {
        const elements = grad.to(workingType(grad.dtype));
        const part =
          p === Infinity ? elements.abs().max() : (p === 2 ? elements.square() : elements.abs().pow(p)).sum();
        return part.to(gradients[0].device);
      });
      const total = parts.reduce((a, b) => (p === Infinity ? a.maximum(b) : a.add(b)));
      const norm = p === Infinity ? total.clone() : p === 2 ? total.sqrt() : total.pow(1 / p);
      const scale = norm.add(1e-6).reciprocal().mul(maxNorm).clamp(null, 1);
      for (const grad of gradients) grad.mul_(scale.to(grad.device));
      return norm;
    }),
  );
}

/** Clamps each element of the gradients, in place, to within `clipValue` of 0. */
export function clipGradValue_(parameters: Tensor | Iterable<Tensor>, clipValue: number): void {
  realNumber("clipGradValue_", "clipValue", clipValue, 0);
  for (const grad of gradientsOf("clipGradValue_", parameters)) {
    noGrad(() => composite(() => grad.copy_(grad.clamp(-clipValue, clipValue))));
  }
}
