// Memory that knows which of its elements were written, so that a read of anything else is an error and not luck.
import { arrayTypeOf, type DType, type HostArray, type Scalar } from "@weft/dtype";
import { decode, encode } from "@weft/dtype/internal";
import { DeviceError } from "../errors.js";

/** A buffer of the reference device. */
export interface Storage {
  readonly dtype: DType;
  readonly elements: HostArray;
  /** 1 for each element that was written. */
  readonly written: Uint8Array;
  freed: boolean;
}

/** Storage with nothing written in it. */
export function createStorage(dtype: DType, length: number): Storage {
  return { dtype, elements: new (arrayTypeOf(dtype))(length), written: new Uint8Array(length), freed: false };
}

/** Storage as one launch sees it: under the program's name for it, and as the program's type of the same width. */
export class View {
  /** Set for an output of a target that writes only its own element: the one element that may be touched. */
  ownElement: number | undefined;
  private readonly elements: { [index: number]: Scalar };

  constructor(
    private readonly label: string,
    private readonly dtype: DType,
    private readonly storage: Storage,
  ) {
    if (storage.dtype.bits !== dtype.bits) this.fail(`is declared as ${dtype}, but is passed ${storage.dtype}`);
    this.elements = new (arrayTypeOf(dtype))(storage.elements.buffer);
  }

  /** Throws an error about this memory. */
  fail(problem: string): never {
    throw new DeviceError(`reference: ${this.label} ${problem}`);
  }

  load(index: number): Scalar {
    this.checkRange("read", index);
    if (this.ownElement !== undefined) this.fail("is an output, which this target cannot read");
    if (!this.storage.written[index]) this.fail(`is read at ${index}, which was never written`);
    return decode(this.dtype, this.elements[index]);
  }

  store(index: number, value: Scalar): void {
    this.checkRange("written", index);
    if (this.ownElement !== undefined && index !== this.ownElement) {
      this.fail(`is written at ${index} by grid point ${this.ownElement}, which may write only its own element`);
    }
    this.elements[index] = encode(this.dtype, value);
    this.storage.written[index] = 1;
  }

  /** Marks every element as never written. */
  forget(): void {
    this.storage.written.fill(0);
  }

  private checkRange(access: string, index: number): void {
    const { length } = this.storage.written;
    if (index < 0 || index >= length) this.fail(`is ${access} at ${index}, outside its ${length} elements`);
  }
}
