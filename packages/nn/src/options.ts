// Telling an object of options from other arguments.

/** Whether the value is a bare object, as options are. Tensors, arrays and promises are not. */
export const isOptions = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]";

/** Sorts out `(value, options)` where the value may be null, or left out so that the options take its place. */
export function optionalBefore<Value, Options extends object>(
  value: Value | NoInfer<Options> | null | undefined,
  options: Options | undefined,
): [Value | undefined, Options | undefined] {
  // Casts, since `isOptions` cannot be a type guard for every type of options.
  if (isOptions(value) && options === undefined) return [undefined, value as Options];
  return [(value ?? undefined) as Value | undefined, options];
}
