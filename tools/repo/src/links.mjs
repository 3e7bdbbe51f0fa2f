// Follows the relative links in Markdown pages, down to their headings.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { lexer, walkTokens } from "marked";
import { run } from "./run.mjs";

/** A heading's fragment, as GitHub makes it. */
const slugOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

function readPage(file) {
  const page = { slugs: [], links: [] };
  walkTokens(lexer(readFileSync(file, "utf8")), ({ type, text, href }) => {
    if (type === "heading") page.slugs.push(slugOf(text));
    if ((type === "link" || type === "image") && !URL.canParse(href)) page.links.push(href);
  });
  return page;
}

/** Lists the links in some pages, given by their paths from `root`, that lead to no file or to no heading. */
export function brokenLinks(root, paths) {
  return paths.flatMap((path) => {
    const isBroken = (href) => {
      const [file, fragment] = href.split("#");
      const target = join(root, file ? join(dirname(path), file) : path);
      return !existsSync(target) || (fragment && target.endsWith(".md") && !readPage(target).slugs.includes(fragment));
    };
    return readPage(join(root, path))
      .links.filter(isBroken)
      .map((href) => `${path}: ${href} leads nowhere`);
  });
}

/** Lists the broken links in every page that git does not ignore. */
export function checkLinks(root) {
  const listed = run(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"]);
  const paths = listed.split("\0").filter((path) => path && existsSync(join(root, path)));
  return brokenLinks(root, paths);
}
