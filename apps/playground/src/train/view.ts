// The Train view. Controls only say what is wanted; `#advance` does it, one call to the worker at a time.
import type { Remote } from "comlink";
import { byId, element } from "../dom.js";
import { latest } from "../latest.js";
import { connect } from "../remote.js";
import { messageOf } from "../words.js";
import { showOdds } from "./odds.js";
import { Pad } from "./pad.js";
import { LossPlot } from "./plot.js";
import type { Burst, DeviceChoice, Trainer } from "./worker.js";

const LAST_STEP = 2000;
const STEPS_BETWEEN_TESTS = 200;
// The speed is that of so many of the latest bursts.
const TIMED_BURSTS = 12;

function say(message: string, { isError = false } = {}): void {
  const status = byId("train-status");
  if (status.textContent !== message) status.textContent = message;
  status.classList.toggle("error", isError);
}

class TrainView {
  readonly #start = byId<HTMLButtonElement>("start");
  readonly #plot = new LossPlot(byId("plot"), LAST_STEP);
  readonly #advance = latest(() => this.#work().catch((error: unknown) => this.#fail(error)));
  readonly #predict = latest(() => this.#showPrediction().catch((error: unknown) => this.#fail(error)));
  #device = "";
  #wantsReset = true;
  #wantsSteps = false;
  #hasFailed = false;
  #bursts: Burst[] = [];

  constructor(
    private readonly trainer: Remote<Trainer>,
    private readonly pad: Pad,
    choices: readonly DeviceChoice[],
  ) {
    byId("devices").replaceChildren(...choices.map((choice) => this.#offer(choice)));
    pad.onChange = this.#predict;
    const first = byId("devices").querySelector<HTMLInputElement>("input:enabled");
    if (!first) throw new Error("this browser has none of the devices");
    this.#start.onclick = () => {
      this.#wantsReset ||= this.#hasFailed || this.#plot.steps === LAST_STEP;
      this.#want(!this.#wantsSteps);
    };
    byId("reset").onclick = () => this.#restart(this.#device);
    byId("sample").onclick = () =>
      trainer.sample().then(
        (image) => pad.replace(image),
        (error: unknown) => say(messageOf(error), { isError: true }),
      );
    for (const id of ["start", "reset", "sample"]) byId<HTMLButtonElement>(id).disabled = false;
    first.checked = true;
    this.#restart(first.value);
  }

  #offer({ title, available, detail }: DeviceChoice): HTMLElement {
    const onchange = () => this.#restart(title);
    const input = element("input", { type: "radio", name: "device", value: title, disabled: !available, onchange });
    const words = available ? detail : `Not available. ${detail}`;
    return element("label", {}, input, element("b", {}, title), element("small", {}, words));
  }

  #restart(device: string): void {
    this.#device = device;
    this.#wantsReset = true;
    this.#want(false);
  }

  #want(steps: boolean): void {
    this.#wantsSteps = steps;
    const isUnderWay = !this.#wantsReset && this.#plot.steps > 0 && this.#plot.steps < LAST_STEP;
    this.#start.textContent = steps ? "Pause" : isUnderWay ? "Resume" : "Start";
    this.#advance();
  }

  #fail(error: unknown): void {
    [this.#hasFailed, this.#wantsSteps, this.#start.textContent] = [true, false, "Start"];
    say(`${messageOf(error)}. Start begins again.`, { isError: true });
  }

  async #work(): Promise<void> {
    if (this.#wantsReset) await this.#reset();
    const goesOn = (): boolean => this.#wantsSteps && !this.#wantsReset && this.#plot.steps < LAST_STEP;
    if (!goesOn()) return;
    if (this.#plot.steps === 0) {
      say("Downloading the images…");
      await this.trainer.download();
      say("Compiling the kernels of a step…");
    }
    while (goesOn()) {
      this.#record(await this.trainer.train(STEPS_BETWEEN_TESTS - (this.#plot.steps % STEPS_BETWEEN_TESTS)));
      if (!this.#hasFailed) say("The loss falls as the network learns. You can draw while it trains.");
      if (this.#plot.steps % STEPS_BETWEEN_TESTS === 0) await this.#test();
    }
    if (this.#wantsReset || this.#hasFailed) return;
    if (this.#plot.steps < LAST_STEP) return say("Paused.");
    this.#want(false);
    say("Finished. Draw a digit, or try another device.");
  }

  async #reset(): Promise<void> {
    [this.#wantsReset, this.#bursts] = [false, []];
    this.#plot.clear();
    byId("step").textContent = "0";
    for (const id of ["speed", "loss", "accuracy"]) byId(id).textContent = "–";
    await this.trainer.reset(this.#device, { hasFailed: this.#hasFailed });
    this.#hasFailed = false;
    say("The network knows nothing yet. Press Start.");
    this.#predict();
  }

  #record(burst: Burst): void {
    if (this.#plot.steps > 0) this.#bursts = [...this.#bursts, burst].slice(-TIMED_BURSTS);
    this.#plot.add(burst.losses);
    const steps = this.#bursts.reduce((sum, { losses }) => sum + losses.length, 0);
    const speed = (1000 * steps) / this.#bursts.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
    if (steps > 0) byId("speed").textContent = speed.toFixed(speed < 10 ? 1 : 0);
    byId("step").textContent = this.#plot.steps.toLocaleString("en");
    byId("loss").textContent = `${this.#plot.mean?.toFixed(3)}`;
    this.#predict();
  }

  async #test(): Promise<void> {
    byId("accuracy").textContent = `${(100 * (await this.trainer.test())).toFixed(1)}%`;
  }

  async #showPrediction(): Promise<void> {
    const { image } = this.pad;
    const odds = image && !this.#hasFailed ? await this.trainer.predict(image) : undefined;
    showOdds(this.pad.image && odds);
  }
}

/** Starts the view. */
export async function startTrainView(): Promise<void> {
  const fail = (message: string): void => say(message, { isError: true });
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  // A visitor may draw while the devices are still being opened.
  const pad = new Pad();
  showOdds();
  try {
    const trainer = await new (connect<typeof Trainer>(worker, fail))(location.href);
    new TrainView(trainer, pad, await trainer.listDevices());
  } catch (error) {
    fail(messageOf(error));
  }
}
