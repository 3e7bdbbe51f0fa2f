import { expect, test } from "vitest";
import { brokenLinks } from "../src/links.mjs";
import { folder } from "./fixture.mjs";

test("a link to a missing file or heading is found", () => {
  const root = folder({
    "a.md": "# Top\n\n[1](docs/b.md#the-jit-call) [2](#top) [3](https://example.com/x) [4](docs/b.md#top) ![5](c.png)",
    "docs/b.md": "## The `jit` call\n\n| a |\n| - |\n| [6](../a.md) [7](a.md) |",
  });
  expect(brokenLinks(root, ["a.md", "docs/b.md"])).toEqual([
    "a.md: docs/b.md#top leads nowhere",
    "a.md: c.png leads nowhere",
    "docs/b.md: a.md leads nowhere",
  ]);
});
