// Winograd's F(2, 3) along the last axis of an integer convolution: four products give two outputs, in place of six.
// Every step is on integers, so it is exact.
import { isProcessor } from "@weft/codegen/internal";
import { arange, cat, type SizeLike, type Tensor, where } from "@weft/tensor";
import { bordered, patches, type Slide, sizeAdd, sizeCeilDiv, sizeMul, sizeSub } from "@weft/tensor/extend";
import { elementsOf } from "../shapes.js";
import { inHalves, joined, MOST_TERMS, sumsOfDots, type WordSizes } from "./words.js";

// With less of any of these, combining the inputs, the sums or the weights costs more than the products that it saves.
const LEAST_OUTPUTS = 32;
const LEAST_TERMS = 256;
const LEAST_PIXELS = 48;

/** Whether it can do a convolution of an image with its channels last, and would be quicker. */
export function suitsWinograd(
  { groups, inputs, outputs, kernel }: WordSizes,
  image: Tensor,
  slides: readonly Slide<SizeLike>[],
): boolean {
  const last = slides.at(-1);
  const terms = inputs * elementsOf(kernel);
  const pixels = elementsOf(
    image
      .size()
      .slice(0, -1)
      .map((size) => (typeof size === "number" ? size : Infinity)),
  );
  const isPlain = groups === 1 && last?.size === 3 && last.stride === 1 && last.dilation === 1;
  // Only a processor decodes a weight once for all its pixels.
  if (!isPlain || !isProcessor(image.device.renderer.target)) return false;
  // Two of the sums are twice what they stand for.
  return 2 * terms <= MOST_TERMS && terms >= LEAST_TERMS && outputs >= LEAST_OUTPUTS && pixels >= LEAST_PIXELS;
}

/** The pairs of a kernel's three taps as its four combinations: `a`, `a + b + c`, `a - b + c` and `c`. */
function combinedTaps(pairs: Tensor): Tensor {
  const [a, b, c] = pairs.chunk(3, { dim: -4 }).map((tap) => tap.squeeze(-4));
  const position = arange(4, { dtype: "int32", device: pairs.device }).reshape(
    a.shape.map((_, axis) => (axis === 0 ? 4 : 1)),
  );
  const middle = where(position.le(1), b, b.neg());
  return where(position.le(0), a, where(position.le(2), a.add(c).add(middle), c));
}

/**
 * The convolution of `[...image, inputs]`, whose zero point is 0, as `[...windows, 1, tiles * tileSize]`. `pairs` is the
 * weight less its zero point, as `pairsIn` lays it out.
 */
export function winograd(
  image: Tensor,
  pairs: Tensor,
  slides: readonly Slide<SizeLike>[],
  { quarter }: WordSizes,
): Tensor {
  const along = slides[slides.length - 1];
  const { axis } = along;
  const width = sizeAdd(image.size(axis), sizeAdd(along.before, sizeSub(along.after, 2)));
  const count = sizeCeilDiv(width, 2);
  const widths = (end: "before" | "after"): SizeLike[] => [0, ...slides.map((slide) => slide[end]), 0];
  const after = widths("after").with(axis, sizeAdd(along.after, sizeSub(sizeMul(count, 2), width)));
  const words = joined(bordered(image, widths("before"), after), 2, quarter);

  const [p, q, r, s] = patches(words, [{ axis, size: 4, stride: 2, dilation: 1, before: 0, after: 0 }])
    .transpose(-1, -2)
    .chunk(4, { dim: -2 });
  const inputs = cat(
    [p.sub(r), q.add(r), r.sub(q), q.sub(s)].map((each) => inHalves(each)),
    { dim: -2 },
  );
  const others = slides.slice(0, -1).map((slide) => ({ ...slide, before: 0, after: 0 }));
  const sums = sumsOfDots("DOT_I16", inHalves(combinedTaps(pairs)), inputs, others);

  // The two outputs are `first + (second + third) / 2` and `(second - third) / 2 - fourth`.
  const sign = arange(1, -2, { step: -2, dtype: "int32", device: image.device }).unsqueeze(1);
  const [second, third] = [1, 2].map((position) => sums.narrow(-2, position, 1));
  const ends = patches(sums, [{ axis: axis + 1, size: 1, stride: 3, dilation: 1, before: 0, after: 0 }]).squeeze(-1);
  const outputs = second.add(third.mul(sign)).bitwiseRightShift(1).add(ends.mul(sign));
  return outputs
    .flatten(axis, axis + 1)
    .narrow(axis, 0, width)
    .unsqueeze(-2);
}
