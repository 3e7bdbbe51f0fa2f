/// <reference types="node" />
import { spawn } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Trace } from "@weft/uop";
import { type PageOptions, traceToHtml } from "../html.js";

/** Where a page goes. */
export interface OpenOptions extends PageOptions {
  /** The file to write. The default is in a new temporary folder. */
  readonly file?: string;
  /** False only writes the file. */
  readonly open?: boolean;
}

const OPENERS: Partial<Record<string, string>> = { darwin: "open", win32: "explorer.exe" };

/**
 * Writes a trace's page, starts the browser on it, and returns the file's path. The browser is `$BROWSER`, or else the
 * system's. It is synchronous, so that it also works while a process exits.
 */
export function openTrace(trace: Trace, { file, open = true, title }: OpenOptions = {}): string {
  const html = traceToHtml(trace, { title });
  const path = resolve(file ?? join(mkdtempSync(join(tmpdir(), "weft-")), "trace.html"));
  writeFileSync(path, html);
  if (open) {
    const command = process.env.BROWSER || (OPENERS[process.platform] ?? "xdg-open");
    const browser = spawn(command, [path], { detached: true, stdio: "ignore" });
    // A failure to start shows at once in the missing id; its event would come too late for a process that is exiting.
    browser.on("error", () => {}).unref();
    if (browser.pid === undefined) console.warn(`weft-viz: could not start ${command}; open ${path} in a browser`);
  }
  return path;
}
