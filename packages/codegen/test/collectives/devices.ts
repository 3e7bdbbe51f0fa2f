// Reference devices with workgroups.
import { type MatrixConfiguration, reference, type Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";

const { int32, uint32, float16, float32 } = dtypes;

export type Subgroups = NonNullable<NonNullable<Target["workgroups"]>["subgroups"]>;

export const halves: MatrixConfiguration = { input: float16, result: float32, rows: 8, columns: 4, depth: 2 };

/** Subgroups like those of WebGPU, whose size a program cannot know. */
export const subgroups: Subgroups = {
  minSize: 4,
  maxSize: 64,
  dtypes: [int32, uint32, float16, float32],
  numbered: true,
  matrices: [halves],
};

/** A device with workgroups and no subgroups. */
export const plain = () => reference({ target: { workgroups: { maxThreads: 256 } } });

/** A device whose subgroups have a size. */
export const sized = (subgroupSize: number, changes: Partial<Subgroups> = {}) =>
  reference({ target: { workgroups: { maxThreads: 256, subgroups: { ...subgroups, ...changes } } }, subgroupSize });
