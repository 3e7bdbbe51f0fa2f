// A decoder as one jitted call for each block. Blocks that are alike share a trace and a plan, so a deep model starts no
// more slowly than a shallow one.
import { type Dim, noGrad, type SizeLike, type Tensor, tensor } from "@weft/tensor";
import { sharedJit, sizeSub, trustedJit } from "@weft/tensor/extend";
import type { LayerCache } from "../models/attention.js";
import type { Decoder } from "../models/decoder.js";

/** What a pipeline is compiled for. */
export interface PipelineOptions {
  /** How many tokens a call takes. Left out, it is one, which wants other kernels than many do. */
  readonly count?: Dim;
  /** Left out, each call begins a text, and gives the logits after every token. With it, only after the last. */
  readonly cache?: { readonly layers: readonly LayerCache[]; readonly start: Dim };
}

/** Gives the logits for some tokens, which begin at a position. It records no gradient. */
export type Pipeline = (tokens: readonly number[], start: number) => Tensor;

/** Compiles a decoder, when it is first called. */
export function pipelineOf(model: Decoder, { count, cache }: PipelineOptions): Pipeline {
  const rows = count ? { 0: count } : null;
  const start = cache?.start ?? null;
  // The caller has checked the tokens. The clamp shows that, and so spares each block a check that could fail it.
  const embed = (tokens: Tensor): Tensor => model.embed(tokens.clamp(0, model.embedding.shape[0] - 1));
  const enter = trustedJit(
    (tokens: Tensor, first: SizeLike) => [embed(tokens), model.rotationsFor(first, tokens.size(0))] as const,
    { dynamic: [rows, start] },
  );
  const block = sharedJit(
    (layer: number, x: Tensor, cos: Tensor, sin: Tensor, first: SizeLike, own: LayerCache | undefined) =>
      model.blocks[layer].forward(x, { start: first, rotation: { cos, sin }, cache: own }),
    (layer) => model.describeBlock(layer),
    { dynamic: [null, rows, rows, rows, start] },
  );
  const leave = trustedJit((x: Tensor) => model.logitsOf(cache ? x.narrow(0, sizeSub(x.size(0), 1), 1) : x), {
    dynamic: [rows],
  });

  return (tokens, first) => {
    const made: Tensor[] = [tensor(Int32Array.from(tokens), { device: model.device })];
    try {
      return noGrad(() => {
        const [embedded, rotations] = enter(made[0], first);
        made.push(...Object.values(rotations).flatMap(({ cos, sin }) => [cos, sin]));
        const last = made.push(embedded) - 1;
        for (let layer = 0; layer < model.blocks.length; layer++) {
          const x = made[last];
          const { cos, sin } = model.rotationOf(layer, rotations);
          made[last] = block(layer, x, cos, sin, first, cache?.layers[layer]);
          x.dispose();
        }
        return leave(made[last]);
      });
    } finally {
      for (const each of made) each.dispose();
    }
  };
}
