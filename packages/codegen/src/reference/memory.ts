// Memory that knows which of its elements were written, so that a read of anything else is an error and not luck.
import { arrayTypeOf, type DType, dtypes, type HostArray, type Scalar } from "@weft/dtype";
import { decode, encode } from "@weft/dtype/internal";
import { DeviceError } from "../errors.js";
import { type Clock, Races } from "./races.js";

/** A buffer of the reference device. */
export interface Storage {
  readonly dtype: DType;
  readonly elements: HostArray;
  /** 1 for each element that was written. */
  readonly written: Uint8Array;
  freed: boolean;
}

/** Storage with nothing written in it. It is padded to whole words, whose bits are neither all set nor all clear. */
export function createStorage(dtype: DType, length: number): Storage {
  const { buffer } = new Uint32Array(Math.ceil((length * dtype.bits) / 32)).fill(0xa5a5a5a5);
  return {
    dtype,
    elements: new (arrayTypeOf(dtype))(buffer, 0, length),
    written: new Uint8Array(length),
    freed: false,
  };
}

/** Storage as one launch sees it: under the program's name for it, and as a type of the same width or as uint32. */
export class View {
  /** Set for an output of a target that writes only its own element: the one element that may be touched. */
  ownElement: number | undefined;
  /** How many writes have changed an element. */
  changes = 0;
  /** Set for an output of which a program may read a word that was never written, in order to change a part of it. */
  isPatched = false;
  private readonly elements: { [index: number]: Scalar };
  /** How many of the storage's elements lie in one of the view's. */
  private readonly scale: number;
  private readonly races: Races | undefined;

  /** With a clock, it is memory that threads share, and they may not race on it. A buffer outlasts its workgroup. */
  constructor(
    private readonly label: string,
    private readonly dtype: DType,
    private readonly storage: Storage,
    clock?: Clock,
    isBuffer = false,
  ) {
    this.scale = dtype.bits / storage.dtype.bits;
    if (this.scale !== 1 && dtype !== dtypes.uint32)
      this.fail(`is declared as ${dtype}, but is passed ${storage.dtype}`);
    this.elements = new (arrayTypeOf(dtype))(storage.elements.buffer);
    this.races = clock && new Races(storage.written.length, clock, isBuffer, (problem) => this.fail(problem));
  }

  /** Throws an error about this memory. */
  fail(problem: string): never {
    throw new DeviceError(`reference: ${this.label} ${problem}`);
  }

  load(index: number): Scalar {
    this.checkRange("read", index);
    if (this.ownElement !== undefined) this.fail("is an output, which this target cannot read");
    this.races?.read(index);
    const mayBeNew = this.isPatched && this.scale > 1;
    if (!mayBeNew && !this.isWritten(index)) this.fail(`is read at ${index}, which was never written`);
    return decode(this.dtype, this.elements[index]);
  }

  store(index: number, value: Scalar): void {
    this.checkRange("written", index);
    if (this.ownElement !== undefined && index !== this.ownElement) {
      this.fail(`is written at ${index} by grid point ${this.ownElement}, which may write only its own element`);
    }
    const old = this.elements[index];
    this.elements[index] = encode(this.dtype, value);
    const isChanged = !Object.is(old, this.elements[index]);
    if (isChanged) this.changes++;
    this.races?.write(index, isChanged);
    if (this.scale === 1) this.storage.written[index] = 1;
    else this.storage.written.fill(1, index * this.scale, (index + 1) * this.scale);
  }

  /** Changes an element by a function of its old value, which it gives. One that `replaces` it needs no old value. */
  update(index: number, change: (old: Scalar) => Scalar, replaces: boolean): Scalar {
    if (this.scale > 1) return this.updatePacked(index, change);
    const old = replaces && !this.isWritten(index) ? 0 : this.load(index);
    this.store(index, change(old));
    return old;
  }

  /** Marks every element as never written. */
  forget(): void {
    this.storage.written.fill(0);
  }

  // The word may hold elements that were never written. Those whose bits the change can touch count as written.
  private updatePacked(index: number, change: (old: Scalar) => Scalar): Scalar {
    this.checkRange("written", index);
    const [old, { dtype, written }] = [this.elements[index], this.storage];
    const touched = Number(change(0)) | ~Number(change(2 ** 32 - 1));
    this.elements[index] = change(old);
    if (this.elements[index] !== old) this.changes++;
    for (let slot = 0; slot < this.scale; slot++) {
      if ((touched >>> (slot * dtype.bits)) % 2 ** dtype.bits !== 0) written[index * this.scale + slot] = 1;
    }
    return old;
  }

  private isWritten(index: number): boolean {
    const first = Math.floor(index * this.scale);
    const { written } = this.storage;
    return this.scale > 1 ? written.subarray(first, first + this.scale).includes(1) : written[first] === 1;
  }

  private checkRange(access: string, index: number): void {
    const length = Math.ceil(this.storage.written.length / this.scale);
    if (index < 0 || index >= length) this.fail(`is ${access} at ${index}, outside its ${length} elements`);
  }
}
