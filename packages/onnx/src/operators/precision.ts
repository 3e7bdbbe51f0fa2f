// The types in which operators compute, which may be wider than those of their results.
import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";
import { workingType } from "@weft/tensor/extend";
import { hasType } from "../constant.js";

/** The tensor in float32 if it is of a 16-bit float, and else itself. Only attention is ever given those. */
export const widened = (x: Tensor): Tensor => x.to(workingType(x.dtype));

/** The widest float that the device has. */
export const widestFloat = (device: Device): DType =>
  hasType(device, dtypes.float64) ? dtypes.float64 : dtypes.float32;
