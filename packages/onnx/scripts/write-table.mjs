// Writes the table of operators in docs/onnx.md from the importer's own.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { families } from "../dist/internal.js";

export const PAGE = new URL("../../../docs/onnx.md", import.meta.url);

/** The page, with a fresh table between its two markers. */
export function withTable(page) {
  const rows = families().map(([title, table]) => `| ${title} | ${Object.keys(table).sort().join(", ")} |`);
  return page.replace(
    /(<!-- operators.*-->\n)[\s\S]*(<!-- end -->)/,
    `$1| family | operators |\n| --- | --- |\n${rows.join("\n")}\n$2`,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, withTable(readFileSync(PAGE, "utf8")));
