// What a device lets the renderer use.
import type { MatrixConfiguration } from "@weft/codegen";
import type { WgslRendererOptions } from "@weft/codegen/wgsl";
import { type DType, dtypes } from "@weft/dtype";
import { MATRICES } from "./request.js";

/** An adapter's description, with Dawn's addition to it. */
interface AdapterInfo extends GPUAdapterInfo {
  readonly subgroupMatrixConfigs?: Iterable<{
    readonly componentType: string;
    readonly resultComponentType: string;
    readonly M: number;
    readonly N: number;
    readonly K: number;
  }>;
}

function matricesOf({ subgroupMatrixConfigs = [], description, subgroupMaxSize }: AdapterInfo): MatrixConfiguration[] {
  // With subgroups of 16, lavapipe lists matrices and then crashes the process on a shader that multiplies them.
  if (description.startsWith("llvmpipe") && subgroupMaxSize !== 8) return [];
  const { float16, float32, int32, uint32 } = dtypes;
  const types: Record<string, DType | undefined> = { f16: float16, f32: float32, i32: int32, u32: uint32 };
  return [...subgroupMatrixConfigs].flatMap(({ componentType, resultComponentType, M, N, K }) => {
    const [input, result] = [types[componentType], types[resultComponentType]];
    return input && result ? [{ input, result, rows: M, columns: N, depth: K }] : [];
  });
}

/** The renderer's options for a device. `gpu`, if it is known, says which of WGSL's own features there are. */
export function capabilitiesOf(
  { features, limits }: GPUDevice,
  subgroupMatrices: boolean,
  adapterInfo?: GPUAdapterInfo,
  gpu?: GPU,
): WgslRendererOptions {
  const subgroups = (): WgslRendererOptions["subgroups"] => ({
    // WGSL's own bounds.
    minSize: adapterInfo?.subgroupMinSize ?? 4,
    maxSize: adapterInfo?.subgroupMaxSize ?? 128,
    numbered: gpu?.wgslLanguageFeatures?.has("subgroup_id"),
    matrices: subgroupMatrices && adapterInfo && features.has(MATRICES) ? matricesOf(adapterInfo) : undefined,
  });
  return {
    // One binding holds the parameters.
    maxBuffers: Math.min(limits.maxStorageBuffersPerShaderStage, limits.maxBindingsPerBindGroup - 1),
    maxLocalBytes: limits.maxComputeWorkgroupStorageSize,
    maxThreads: Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
    f16: features.has("shader-f16"),
    packedDot: gpu?.wgslLanguageFeatures?.has("packed_4x8_integer_dot_product"),
    subgroups: features.has("subgroups") ? subgroups() : undefined,
  };
}
