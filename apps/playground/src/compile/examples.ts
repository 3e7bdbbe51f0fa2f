// The example programs. The page shows the body of the very function that it compiles.
import type { Tensor } from "@weft/tensor";

/** A tensor program, and its text. */
export interface Example {
  readonly title: string;
  readonly code: string;
  readonly build: () => Tensor;
}

const TITLES = {
  linear: "Linear layer",
  softmax: "Softmax",
  views: "Views",
  convolution: "Convolution",
  attention: "Attention",
  gradient: "Gradient",
};

const builders = import.meta.glob<() => Tensor>(["./examples/*.ts", "!**/input.ts"], {
  eager: true,
  import: "default",
});
const texts = import.meta.glob<string>("./examples/*.ts", { eager: true, import: "default", query: "?raw" });

/** Every example, simplest first. */
export const examples: readonly Example[] = Object.entries(TITLES).map(([name, title]) => {
  const path = `./examples/${name}.ts`;
  const body = texts[path].split(/\r?\n/).filter((line) => line.startsWith("  "));
  return { title, build: builders[path], code: body.map((line) => line.slice(2)).join("\n") };
});
