import type { HostArray } from "@weft/dtype";
import { assertNoExtra } from "../ops/arguments.js";
import { type Element, type Nested, readData, readItem, readNested, whenRealized } from "../read.js";
import type { Tensor } from "../tensor.js";

/** The methods of `Tensor` that wait for its elements. */
export abstract class ReadingMethods {
  /** A flat copy of the elements. 16-bit floats widen to a Float32Array, and bool is a Uint8Array. */
  data(this: Tensor): Promise<HostArray> {
    assertNoExtra("data", arguments, 0, this);
    return readData(this);
  }

  /** The elements in nested arrays. */
  toArray(this: Tensor): Promise<Nested> {
    assertNoExtra("toArray", arguments, 0, this);
    return readNested(this);
  }

  /** The only element. It is a number, but a boolean for bool and a bigint for the 64-bit integers. */
  item<T extends Element = number>(this: Tensor): Promise<T> {
    assertNoExtra("item", arguments, 0, this);
    // A cast, since the caller knows the dtype and TypeScript does not.
    return readItem(this) as Promise<T>;
  }

  /** Computes and keeps the elements, and resolves to this tensor when the device has finished. */
  realize(this: Tensor): Promise<Tensor> {
    assertNoExtra("realize", arguments, 0, this);
    return whenRealized(this);
  }
}
