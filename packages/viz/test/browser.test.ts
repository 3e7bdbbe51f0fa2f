import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { annotate, graphRewrite, PatternMatcher, rule, trace, traceSection, traceStage, UOp, UPat } from "@weft/uop";
import { traceToHtml } from "@weft/viz";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { dataOf, mnistPage, rules, scratch, smallTrace, x, y } from "./traces.js";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

let browser: Browser;
let page: Page;
let problems: string[];

const drawn = () => page.waitForSelector('body[aria-busy="false"], .empty');
const texts = (selector) => page.locator(selector).allTextContents();
const count = (selector) => page.locator(selector).count();

async function open(html) {
  const file = join(scratch, "page.html");
  writeFileSync(file, html);
  page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(`fetched ${request.url()}`));
  await page.goto(pathToFileURL(file).href);
  await drawn();
}

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await drawn();
}

async function click(selector) {
  await page.locator(selector).first().click();
  await drawn();
}

/** Whether the whole of an element is within the graph's pane. */
async function isInView(selector) {
  const [pane, box] = [await page.locator("svg").boundingBox(), await page.locator(selector).boundingBox()];
  return (
    box.x >= pane.x &&
    box.y >= pane.y &&
    box.x + box.width <= pane.x + pane.width &&
    box.y + box.height <= pane.y + pane.height
  );
}

if (executablePath) {
  describe("in Chromium", () => {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    });
    afterAll(() => browser?.close());
    afterEach(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });

    test("stepping goes through each rewrite, marks its change, and ends at the source", async () => {
      await open(traceToHtml(smallTrace()));
      expect((await texts(".node .op")).sort()).toEqual(["ADD", "ADD", "MAX", "NEG"]);

      await press("ArrowRight");
      expect(await texts("h2")).toEqual([expect.stringMatching(/^add-zero.*traces\.js:\d+/)]);
      expect(await texts(".change")).toEqual(["-x + 0", "-x"]);
      expect([await texts(".node.removed .op"), await texts(".node.after.kept .op")]).toEqual([["ADD"], ["NEG"]]);

      await click(".next");
      expect(await texts(".change")).toEqual(["-x + -x", "-x * 2"]);
      const marked = [".removed", ".added", ".kept"].map(async (mark) => (await texts(`.node${mark} .op`)).sort());
      expect(await Promise.all(marked)).toEqual([["ADD"], ["MUL"], ["MAX", "NEG"]]);

      await press("ArrowRight");
      await click(".tab:text('Text')");
      expect(await texts("pre")).toEqual(["max(-x * 2, y)"]);
      await click(".tab:text('Graph')");
      await press("ArrowRight", "ArrowRight");
      expect(await texts("pre")).toEqual(["return max(-x * 2, y);"]);
    });

    test("the table of rules leads to a firing, and a reload comes back to it", async () => {
      await open(traceToHtml(smallTrace()));
      await click(".tab:text('Rules')");
      await click("th .link:text('Rule')");
      expect(await texts("td:nth-child(-n+2)")).toEqual(["add-zero", "1", "double", "1"]);
      await click("td .link:text('double')");
      await page.reload();
      await drawn();
      expect(await texts(".change")).toEqual(["-x + -x", "-x * 2"]);
    });

    test("the graph pans, zooms and fits", async () => {
      await open(traceToHtml(smallTrace()));
      const box = () => page.locator(".node").first().boundingBox();
      const start = await box();
      await page.mouse.move(560, 200);
      await page.mouse.down();
      await page.mouse.move(600, 230);
      await page.mouse.up();
      expect([(await box()).x - start.x, (await box()).y - start.y].map(Math.round)).toEqual([40, 30]);
      await page.mouse.wheel(0, -200);
      await expect.poll(async () => (await box()).width, { timeout: 30_000 }).toBeGreaterThan(start.width * 1.2);
      await click(".fit");
      expect(await box()).toEqual(start);
    });

    test("names stay text", async () => {
      const name = "</script><!--<b id=bold>$&'\"\u2028";
      const variable = UOp.variable(name, 0, 7);
      const matcher = new PatternMatcher([rule(name, UPat.var("a").neg(), ({ a }) => a.abs())]);
      const traced = trace(() => {
        traceSection(name);
        traceStage(name, graphRewrite(annotate(variable.neg(), { op: name }).replace({ tag: name }), matcher), name);
        traceStage("source", name);
      });
      await open(traceToHtml(traced, { title: name }));
      for (const [step, selector] of [
        [() => {}, "h1, h2, .section, [aria-current].stage, .rewrite, .node title"],
        [() => press("ArrowLeft"), "h2, .change, .node title"],
        [() => click(".tab:text('Rules')"), "td .link"],
        [() => press("ArrowDown"), "pre"],
      ]) {
        await step();
        const found = await texts(selector);
        expect(found.length).toBeGreaterThanOrEqual(selector.split(",").length);
        for (const text of found) expect(text).toContain(name);
        expect([await count("#bold"), await count("script")]).toEqual([0, 2]);
      }
    });

    test("an empty trace says how to get one", async () => {
      await open(traceToHtml(trace(() => {})));
      expect(await texts(".empty")).toEqual([expect.stringContaining("inspect(tensor)")]);
    });

    test("rules that loop can be stepped through", async () => {
      const swap = new PatternMatcher([rule("swap", UPat.var("a").sub(UPat.var("b")), ({ a, b }) => b.sub(a))]);
      await open(traceToHtml(trace(() => expect(() => graphRewrite(x.sub(y).neg(), swap)).toThrow())));
      for (const change of [
        ["x - y", "y - x"],
        ["y - x", "x - y"],
        ["x - y", "y - x"],
      ]) {
        await press("ArrowLeft");
        expect([await texts(".change"), await count(".node.before")]).toEqual([change, 1]);
      }
    });

    test("a deep graph with thousands of rewrites is shown a part at a time", async () => {
      let chain = x;
      for (let i = 0; i < 10_000; i++) chain = chain.add(0).neg();
      await open(traceToHtml(trace(() => graphRewrite(chain, rules))));
      await press("ArrowLeft");
      expect([await count(".rewrite"), await count(".node")]).toEqual([100, 40]);
      expect(await texts(".rewrite[aria-current] .count")).toEqual(["10,000"]);
      expect(await isInView(".node.before")).toBe(true);
    });

    test("the kernels of a training step on MNIST open, and the page stays small", async () => {
      const html = mnistPage();
      const { sections, stages } = dataOf(html);
      expect(sections.filter((name) => /^(conv|matmul)/.test(name)).length).toBeGreaterThan(5);
      expect(html.length).toBeLessThan(5e6);
      await open(html);

      for (const section of [...sections.keys()].filter((i) => i % effort(8, 1) === 0)) {
        const own = stages.filter((stage) => stage.section === section);
        const busiest = own.reduce((most, each) => (each.end - each.first > most.end - most.first ? each : most));
        await page.evaluate(
          (fragment) =>
            new Promise((resolve) => {
              addEventListener("hashchange", resolve, { once: true });
              location.hash = fragment;
            }),
          `#${stages.indexOf(busiest)}/${Math.floor((busiest.first + busiest.end) / 2)}`,
        );
        await press("ArrowDown", "ArrowUp");
        if (busiest.end > busiest.first) await press("ArrowLeft");
        expect(await count(".node")).toBeGreaterThan(0);
        expect(await count("*")).toBeLessThan(2500);
        if (busiest.end > busiest.first) expect(await isInView(".node.before")).toBe(true);
      }

      await click(".section:has-text('conv')");
      await click(".stage:has-text('source')");
      expect((await texts("pre"))[0]).toContain("conv");

      await click(".lead >> nth=-1");
      await page.selectOption(".roots", { index: 3 });
      expect(await isInView(".node.picked")).toBe(true);
      const before = await texts(".node title");
      await page.locator(".node:has(.more)").first().dispatchEvent("click");
      expect(await texts(".node title")).not.toEqual(before);
      await page.selectOption("select:not(.roots)", "250");
      expect(await count(".node")).toBe(250);
    });
  });
} else {
  test("only a run outside CI may go without a browser", () => {
    console.warn("No Chromium is on PATH, so the viewer's page was not tested.");
    expect(process.env.CI, "CI needs Chromium on PATH").toBeFalsy();
  });
}
