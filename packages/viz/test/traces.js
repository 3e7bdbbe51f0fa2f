import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { graphRewrite, PatternMatcher, rule, trace, traceSection, traceStage, UOp, UPat } from "@weft/uop";
import { afterAll } from "vitest";

export const bin = fileURLToPath(new URL("../bin/weft-viz.js", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "weft-viz-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const a = UPat.var("a");
export const x = UOp.variable("x", 0, 7);
export const y = UOp.variable("y", 0, 7);
export const rules = new PatternMatcher([
  rule("add-zero", a.add(0), ({ a }) => a),
  rule("double", a.add(a), ({ a }) => a.mul(2)),
]);

/** A graph, two rewrites and a source. */
export const smallTrace = () =>
  trace(() => {
    traceSection("example");
    traceStage("tidy", graphRewrite(traceStage("given", x.neg().add(0).add(x.neg()).maximum(y)), rules));
    traceStage("source", "return max(-x * 2, y);");
  });

/** The page that the command writes for one step of training on MNIST. */
export function mnistPage() {
  const file = join(scratch, "mnist.html");
  const program = fileURLToPath(new URL("mnist-step.js", import.meta.url));
  execFileSync(process.execPath, [bin, "--no-open", "--out", file, program], { stdio: "pipe" });
  return readFileSync(file, "utf8");
}

/** The trace that a page holds. */
export const dataOf = (html) => JSON.parse(/id="trace">(.*?)<\/script>/s.exec(html)[1]);
