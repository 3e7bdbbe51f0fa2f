import { dtypes } from "@weft/dtype";
import { type Tensor, tensor } from "@weft/tensor";
import { composite, guarded, hostInput, realNumber } from "@weft/tensor/internal";
import { refill } from "../state.js";

/** The shortest decimal that rounds to a float32, so that a rate of 0.003 does not come back as 0.003000000026. */
function shortest(single: number): number {
  const candidates = Array.from({ length: 9 }, (_, i) => Number(single.toPrecision(i + 1)));
  return candidates.find((candidate) => Math.fround(candidate) === single) ?? single;
}

/** A number that the host sets and devices read. It reaches them as data, so a new one needs no new trace or kernel. */
export class LearningRate {
  readonly #owner: string;
  #value: number;
  #changes = 0;
  // None is ever dropped: a module that moves back to a device replays its old traces, which read the old copy.
  readonly #copies: Tensor[] = [];

  /** `owner` names the optimizer in an error. */
  constructor(owner: string, value: number) {
    this.#owner = owner;
    this.#value = realNumber(owner, "lr", value, 0);
  }

  get value(): number {
    return guarded(() => this.#value);
  }

  set value(value: number) {
    this.#value = realNumber(this.#owner, "lr", value, 0);
    this.advance(() => value);
  }

  /** The rate as a tensor of no dimensions. */
  at({ device, dtype }: Pick<Tensor, "device" | "dtype">): Tensor {
    const known = this.#copies.find((copy) => copy.device === device && copy.dtype === dtype);
    return known ?? this.#copies[this.#copies.push(tensor(this.#value, { device, dtype })) - 1];
  }

  /** Sets the rate to what `next` gives. Inside `jit`, that is asked once for each call of the jitted function. */
  advance(next: () => number): void {
    for (const [i, copy] of this.#copies.entries()) {
      const supply = (): Float32Array | Float64Array => {
        if (i === 0) this.#value = realNumber(this.#owner, "lr", next(), 0);
        this.#changes++;
        return (copy.dtype === dtypes.float64 ? Float64Array : Float32Array).of(this.#value);
      };
      composite(() => copy.copy_(hostInput(copy.device, copy.dtype, 1, supply).reshape([])));
    }
  }

  /** Sets the rate to a tensor's element: at once on the devices, and on the host when the promise resolves. */
  adopt(source: Tensor): Promise<void> {
    for (const copy of this.#copies) refill("loadStateDict", copy, source, copy);
    const [changes, isDouble] = [++this.#changes, source.dtype === dtypes.float64];
    const done = source.item().then((value) => {
      if (changes === this.#changes) this.#value = isDouble ? value : shortest(Number(value));
    });
    // Work that nobody awaits must not end the process.
    done.catch(() => {});
    return done;
  }
}
