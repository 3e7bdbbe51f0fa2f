// The Train view's worker. The page asks for a short burst of steps at a time, so predictions get in between.
import { setDefaultDevice } from "@weft/tensor";
import { expose } from "comlink";
import { messageOf } from "../words.js";
import { devices, type OpenDevice } from "./devices.js";
import { Learner } from "./learner.js";
import { type Example, loadExamples, pick } from "./mnist.js";

/** A device as the page lists it. For one that is missing, `detail` is the reason. */
export interface DeviceChoice {
  readonly title: string;
  readonly available: boolean;
  readonly detail: string;
}

/** What some steps did. */
export interface Burst {
  readonly losses: readonly number[];
  readonly milliseconds: number;
}

const BURST_MILLISECONDS = 80;

/** What the page may call. */
export class Trainer {
  readonly #opened = new Map<string, OpenDevice>();
  readonly #examples = new Map<string, Example[]>();
  #title = "";
  #learner: Learner | undefined;

  /** `page` is the address beside which the images lie. */
  constructor(private readonly page: string) {}

  /** Tries every device. */
  listDevices(): Promise<DeviceChoice[]> {
    return Promise.all(
      Object.keys(devices).map((title) =>
        this.#open(title).then(
          ({ detail }) => ({ title, available: true, detail }),
          (error: unknown) => ({ title, available: false, detail: messageOf(error) }),
        ),
      ),
    );
  }

  /** Starts again with new weights. If the last run has failed its device is dropped, as a lost one never recovers. */
  async reset(title: string, { hasFailed }: { hasFailed: boolean }): Promise<void> {
    if (hasFailed) this.#opened.delete(this.#title);
    this.#title = title;
    setDefaultDevice((await this.#open(title)).device);
    this.#learner = new Learner();
  }

  /** Downloads the images, unless they are here. */
  async download(): Promise<void> {
    await Promise.all([this.#load("train"), this.#load("test")]);
  }

  /** Takes at least one step, and at most `most`. The first is a burst alone, as its time is mostly compiling. */
  async train(most: number): Promise<Burst> {
    const [learner, examples] = [this.#current, await this.#load("train")];
    const [losses, start]: [number[], number] = [[], performance.now()];
    do losses.push(await learner.learn(examples));
    while (learner.steps > 1 && losses.length < most && performance.now() - start < BURST_MILLISECONDS);
    return { losses, milliseconds: performance.now() - start };
  }

  /** The share of the test images that the network reads rightly. */
  async test(): Promise<number> {
    return this.#current.test(await this.#load("test"));
  }

  /** The probability of each digit. */
  predict(pixels: Uint8Array): Promise<number[]> {
    return this.#current.predict(pixels);
  }

  /** A test image, at random. */
  async sample(): Promise<Uint8Array> {
    // A view would carry the whole file with it to the page.
    return pick(await this.#load("test"), Math.random).pixels.slice();
  }

  get #current(): Learner {
    if (!this.#learner) throw new Error("no device is open");
    return this.#learner;
  }

  async #open(title: string): Promise<OpenDevice> {
    const opened = this.#opened.get(title) ?? (await devices[title]());
    this.#opened.set(title, opened);
    return opened;
  }

  async #load(part: "train" | "test"): Promise<Example[]> {
    const examples = this.#examples.get(part) ?? (await loadExamples(new URL(`mnist-${part}.bin`, this.page)));
    this.#examples.set(part, examples);
    return examples;
  }
}

expose(Trainer);
