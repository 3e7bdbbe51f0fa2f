// The loss plot.
import uPlot from "uplot";

// Each step's weight in the running mean.
const SMOOTHING = 0.05;

/** Each step's loss, and their running mean. */
export class LossPlot {
  readonly #chart: uPlot;
  #data: [steps: number[], losses: number[], means: number[]] = [[], [], []];

  constructor(container: HTMLElement, lastStep: number) {
    const color = (name: string) => (): string => getComputedStyle(container).getPropertyValue(name);
    const rule = { stroke: color("--line"), width: 1 };
    const axis = { stroke: color("--faint"), font: "12px system-ui, sans-serif", grid: rule, ticks: rule };
    const size = () => ({ width: container.clientWidth, height: container.clientHeight });
    const options: uPlot.Options = {
      ...size(),
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: (_, __, most) => [0, Math.min(lastStep, Math.max(50, most ?? 0))] },
        y: { range: (_, __, most) => [0, Math.max(2.5, most ?? 0)] },
      },
      axes: [
        { ...axis, size: 30 },
        { ...axis, size: 40 },
      ],
      series: [
        {},
        { stroke: color("--accent-soft"), width: 1, points: { show: false } },
        { stroke: color("--accent"), width: 2, points: { show: false } },
      ],
    };
    this.#chart = new uPlot(options, this.#data, container);
    // A hidden view has no size.
    new ResizeObserver(() => container.clientWidth > 0 && this.#chart.setSize(size())).observe(container);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#chart.redraw());
  }

  /** How many steps it shows. */
  get steps(): number {
    return this.#data[0].length;
  }

  /** The running mean at the last step. */
  get mean(): number | undefined {
    return this.#data[2].at(-1);
  }

  /** Adds the next steps. */
  add(losses: readonly number[]): void {
    const [steps, all, means] = this.#data;
    for (const loss of losses) {
      const mean = this.mean ?? loss;
      steps.push(steps.length + 1);
      all.push(loss);
      // A short memory at first, or the mean would lag far behind the fall.
      means.push(mean + (loss - mean) * Math.max(SMOOTHING, 4 / (steps.length + 3)));
    }
    this.#chart.setData(this.#data);
  }

  /** Removes every step. */
  clear(): void {
    this.#data = [[], [], []];
    this.#chart.setData(this.#data);
  }
}
