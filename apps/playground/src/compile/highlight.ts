// Colours code. One pattern serves every language here, as it need only find comments, keywords and numbers.
import { element } from "../dom.js";

const PARTS =
  /(?<comment>^ *\/\/.*)|(?<keyword>\b(?:const|let|var|fn|kernel|grid|for|if|else|return|fold|void|uniform|struct|func)\b)|(?<number>(?<![\w$%.])\d[\w.]*)/gm;

/** The code as text, with an element round each part that has a colour. */
export function highlight(code: string): (Node | string)[] {
  const parts: (Node | string)[] = [];
  let done = 0;
  for (const { 0: text, index, groups = {} } of code.matchAll(PARTS)) {
    const className = Object.keys(groups).find((name) => groups[name]);
    parts.push(code.slice(done, index), element("span", { className }, text));
    done = index + text.length;
  }
  return [...parts, code.slice(done)];
}
