/** A device cannot do what was asked: it is missing, out of memory, or past one of its limits. */
export class DeviceError extends Error {
  override readonly name = "DeviceError";
}

/** A device has no room for a buffer now, although it may have once others are freed. Its `name` is "DeviceError". */
export class OutOfMemoryError extends DeviceError {}
