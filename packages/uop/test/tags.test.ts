import { execFileSync } from "node:child_process";
import { dtypes } from "@weft/dtype";
import { graphRewrite, PatternMatcher, print, rule, UOp, UPat } from "@weft/uop";
import { expect, test } from "vitest";
import { x, y } from "./graphs.js";

test("replace changes the given fields alone", () => {
  const sum = x.add(y);
  expect(print(sum.replace({ op: "MUL" }))).toBe("x * y");
  expect(print(sum.replace({ src: [y, y] }))).toBe("y + y");
  expect(x.replace({ dtype: dtypes.int32 }).equals(UOp.variable("x", 0, 7, dtypes.int32))).toBe(true);
  expect(sum.replace({ op: "ADD" })).toBe(sum);
  expect(x.replace({ op: "NEG", src: [y], arg: undefined }).equals(y.neg())).toBe(true);
});

test("a tag is part of a node's structure, and stays when its sources change", () => {
  const tagged = x.add(1).replace({ tag: "done" });
  expect([tagged.equals(x.add(1)), tagged.equals(x.add(1).replace({ tag: "done" }))]).toEqual([false, true]);
  expect(print(tagged.substitute(new Map([[x, y]])))).toBe("(y + 1)#done");
  expect(tagged.replace({ tag: undefined }).equals(x.add(1))).toBe(true);
  expect(() => x.replace({ tag: 1 })).toThrow("is not a string");
});

test("a tag stops a rule from firing on its own result", () => {
  const wrap = rule("wrap", UPat.op("VARIABLE", { name: "v", tag: null }), ({ v }) => v.replace({ tag: "seen" }).abs());
  const untag = rule("untag", UPat.op("VARIABLE", { name: "v", tag: "seen" }), ({ v }) =>
    v.replace({ tag: undefined }),
  );
  const wrapped = graphRewrite(x.add(y), new PatternMatcher([wrap]));
  expect(print(wrapped)).toBe("abs(x#seen) + abs(y#seen)");
  expect(print(graphRewrite(wrapped, new PatternMatcher([untag])))).toBe("abs(x) + abs(y)");
});

test("a gate prunes a substitution", () => {
  const enter = ({ op }) => op !== "NEG";
  expect(
    print(
      x
        .neg()
        .add(x)
        .substitute(new Map([[x, y]]), { enter }),
    ),
  ).toBe("-x + y");
  expect(
    print(
      x
        .neg()
        .add(x)
        .substitute(new Map([[x.neg(), y]]), { enter }),
    ),
  ).toBe("y + x");
});

test("another process gives the same hash", () => {
  const script = `import { UOp } from "@weft/uop";
    console.log(UOp.variable("x", 0, 7).mul(3).replace({ tag: "t" }).lt(5).hash)`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: new URL("..", import.meta.url),
  });
  expect(Number(output)).toBe(x.mul(3).replace({ tag: "t" }).lt(5).hash);
});
