// Weights that lie in other files, which are read by ranges, so that a file may be larger than any one array.
import type { FileSource } from "@weft/nn";
import { openRanges, type Ranges } from "@weft/nn/files";
import type { TensorProto } from "onnx-buf";
import { OnnxError } from "../errors.js";
import { assertGenuine } from "./decode.js";
import { byteLengthOf, placementOf, refuse } from "./tensors.js";

/** Gives the file that a model names. */
export type ExternalData = (location: string) => FileSource | Promise<FileSource>;

/** The bytes of one tensor in a file. */
interface Span {
  readonly proto: TensorProto;
  readonly start: number;
  readonly end: number;
}

// Enough to tell a page or a pointer from weights.
const START = 256;

/** The spans in each file, in the order of their bytes. */
function spansByFile(tensors: readonly TensorProto[]): Map<string, Span[]> {
  const files = new Map<string, Span[]>();
  for (const proto of tensors) {
    const placement = placementOf(proto);
    if (!placement) continue;
    const { location, offset, length = byteLengthOf(proto) } = placement;
    const spans = files.get(location) ?? [];
    spans.push({ proto, start: offset, end: offset + length });
    files.set(location, spans);
  }
  for (const spans of files.values()) spans.sort((a, b) => a.start - b.start);
  return files;
}

/** A span's bytes, in memory of their own. A download comes once, so what the `next` span shares must stay in it. */
async function readSpan(file: Ranges, location: string, span: Span, next: Span | undefined): Promise<Uint8Array> {
  const { proto, start, end } = span;
  const refuseSize = (size: number | string): never =>
    refuse(proto, `ends at byte ${end} of ${JSON.stringify(location)}, which has ${size}`);
  if (end > (file.size ?? Infinity)) refuseSize(file.size ?? 0);
  const needed = byteLengthOf(proto);
  if (end - start !== needed) refuse(proto, `takes ${needed} bytes, but has ${end - start}`);
  const own = new Uint8Array(needed);
  const bytes = await (next && next.start < end ? file.peek(start, needed) : file.read(start, needed, own));
  if (bytes.length < needed) refuseSize("fewer");
  if (bytes.buffer !== own.buffer) own.set(bytes);
  return own;
}

/** The bytes of each of the tensors that is in external data. */
export async function readExternal(
  tensors: readonly TensorProto[],
  open: ExternalData | undefined,
): Promise<Map<TensorProto, Uint8Array>> {
  const files = spansByFile(tensors);
  const contents = new Map<TensorProto, Uint8Array>();
  for (const [location, spans] of files) {
    if (typeof open !== "function") {
      const names = [...files.keys()].slice(0, 5).map((each) => JSON.stringify(each));
      throw new OnnxError(
        `loadOnnx: the model's weights are in external data (${names.join(", ")}); ` +
          "pass { externalData }, a function from such a name to that file's bytes",
      );
    }
    const what = `the external data ${JSON.stringify(location)}`;
    const file = openRanges(`loadOnnx: ${what}`, await open(location));
    try {
      assertGenuine(await file.peek(0, START), what);
      for (const [i, span] of spans.entries())
        contents.set(span.proto, await readSpan(file, location, span, spans[i + 1]));
    } finally {
      file.close();
    }
  }
  return contents;
}
