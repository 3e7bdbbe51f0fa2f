import type { Trace } from "@weft/uop";
import { policy, script, style } from "./assets.js";
import { serialize } from "./serialize.js";

/** How a page is labelled. */
export interface PageOptions {
  readonly title?: string;
}

const DATA_TAG = '<script type="application/json" id="trace">';

/** Whether a text is what `traceToHtml` gives. */
export const isPage = (text: string): boolean => text.startsWith("<!doctype html>") && text.includes(DATA_TAG);

/** A trace as one HTML page, which needs no other file and no network. */
export function traceToHtml(trace: Trace, { title = "weft trace" }: PageOptions = {}): string {
  if (!Array.isArray(trace?.sections) || !Array.isArray(trace.rules)) {
    throw new TypeError(`traceToHtml: expected what \`trace\` of @weft/uop returns, but got ${String(trace)}`);
  }
  // Every name is in this JSON, and without "<" nothing in it can end the element.
  const data = JSON.stringify(serialize(trace, String(title))).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>weft trace</title>
<style>${style}</style>
<body>
${DATA_TAG}${data}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}
