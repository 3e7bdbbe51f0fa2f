import { randn, type Tensor } from "@weft/tensor";
import { assertNoExtra, composite, readOptions, wholeNumber } from "@weft/tensor/extend";
import { EMBEDDING_KEYS, type EmbeddingOptions, embedding, paddingRow } from "../functional/embedding.js";
import { Module, parameter } from "../module.js";
import { positions } from "../shapes.js";
import type { Placement } from "./initialise.js";

/** The options of `Embedding`. */
export interface EmbeddingLayerOptions extends EmbeddingOptions, Placement {}

/** A table with a learnt vector for each whole number. */
export class Embedding extends Module {
  /** Its shape is [numEmbeddings, embeddingDim]. It starts standard normal, but for a padding row of zeros. */
  weight: Tensor;
  readonly #options: EmbeddingOptions;

  constructor(
    readonly numEmbeddings: number,
    readonly embeddingDim: number,
    options?: EmbeddingLayerOptions,
  ) {
    super();
    assertNoExtra("Embedding", arguments, 3);
    const name = "Embedding";
    const { device, dtype, ...lookup } = readOptions(name, options, [...EMBEDDING_KEYS, "device", "dtype"]);
    const shape = [
      wholeNumber(name, "numEmbeddings", numEmbeddings, 0),
      wholeNumber(name, "embeddingDim", embeddingDim, 0),
    ];
    const padding = paddingRow(name, lookup.paddingIdx, numEmbeddings);
    this.#options = lookup;
    this.weight = parameter(
      composite(() => {
        const table = randn(shape, { device, dtype });
        return padding === undefined ? table : table.maskedFill(positions(table.device, shape, 0).eq(padding), 0);
      }),
    );
  }

  /** Maps integers of any shape to [..., embeddingDim]. */
  forward(indices: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return embedding(indices, this.weight, this.#options);
  }
}
