import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { launchOptions } from "../../device-tests/support/hosts.mjs";
import { visit } from "../src/bundlers.mjs";
import { folder } from "./fixture.mjs";

// Outside CI, a machine may have no browser.
test.skipIf(!launchOptions.executablePath && !process.env.CI)(
  "with Chromium, a page is held to the policy",
  async () => {
    const browser = await chromium.launch(launchOptions);
    onTestFinished(() => browser.close());
    const run = (code, isolated) => {
      const site = folder({ "index.html": '<script src="main.js"></script>', "main.js": `run = () => ${code};` });
      return visit(browser, site, { isolated });
    };
    expect([await run("crossOriginIsolated", true), await run("crossOriginIsolated", false)]).toEqual([true, false]);
    await expect(run('Function("return 1")()', false)).rejects.toThrow("EvalError");
  },
);
