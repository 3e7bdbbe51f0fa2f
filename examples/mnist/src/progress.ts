import { Presets, SingleBar } from "cli-progress";

/** Starts a bar for one epoch. Where the output is not a terminal, it prints a line every few seconds instead. */
export function startProgress(title: string, images: number): SingleBar {
  const format = `${title} {bar} {value}/{total} images, loss {loss}, {duration}s`;
  const options = { format, barsize: 24, stream: process.stdout, noTTYOutput: true, notTTYSchedule: 3000 };
  const bar = new SingleBar(options, Presets.shades_classic);
  bar.start(images, 0, { loss: "-" });
  return bar;
}
