// The drawing pad, for a mouse, a finger or the keyboard.
import { byId } from "../dom.js";
import { SIDE, toMnist } from "./digit.js";

type Point = readonly [x: number, y: number];

const KEY_STEP = 20;
const ARROWS: Readonly<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

// The pen's width on the pad, and as a share of the digit's size in the image. MNIST's strokes are about as wide.
const PEN_WIDTH = 18;
const PEN_SHARE = 0.14;

function contextOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

function clear(context: CanvasRenderingContext2D): void {
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
}

function paint(context: CanvasRenderingContext2D, strokes: readonly Point[][], lineWidth: number): void {
  clear(context);
  context.beginPath();
  Object.assign(context, { lineWidth, lineCap: "round", lineJoin: "round", strokeStyle: "white" });
  for (const points of strokes) {
    // The offset lets a stroke of one point leave a dot.
    context.moveTo(points[0][0] + 0.01, points[0][1]);
    for (const [x, y] of points) context.lineTo(x, y);
  }
  context.stroke();
}

/** The pad, and beside it the image that the network gets. */
export class Pad {
  /** The drawing as one of MNIST's images, unless it is blank. */
  image: Uint8Array | undefined;
  /** Called when `image` has changed. */
  onChange: (() => void) | undefined;
  readonly #frame = byId("pad");
  readonly #ink = contextOf(byId<HTMLCanvasElement>("ink"));
  readonly #seen = contextOf(byId<HTMLCanvasElement>("seen"));
  readonly #side = this.#ink.canvas.width;
  readonly #scratch = contextOf(Object.assign(document.createElement("canvas"), { width: 160, height: 160 }));
  #strokes: Point[][] = [];
  #pen: Point = [this.#side / 2, 2 * KEY_STEP];
  #isDown = false;

  constructor() {
    const frame = this.#frame;
    const follow = ({ clientX, clientY }: PointerEvent): void => {
      const { left, top, width } = frame.getBoundingClientRect();
      this.#move([((clientX - left) * this.#side) / width, ((clientY - top) * this.#side) / width]);
    };
    frame.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      frame.setPointerCapture(event.pointerId);
      this.#press(false);
      follow(event);
      this.#press(true);
    });
    frame.addEventListener("pointermove", (event) => frame.hasPointerCapture(event.pointerId) && follow(event));
    for (const type of ["lostpointercapture", "blur"]) frame.addEventListener(type, () => this.#press(false));
    frame.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (arrow) this.#move([this.#pen[0] + arrow[0] * KEY_STEP, this.#pen[1] + arrow[1] * KEY_STEP]);
      else if (event.key === " ") this.#press(!this.#isDown);
      else return;
      event.preventDefault();
    });
    byId("clear").onclick = () => this.replace(undefined);
    this.#move(this.#pen);
  }

  /** Shows one of MNIST's images in place of the drawing, or nothing. */
  replace(image: Uint8Array | undefined): void {
    this.#strokes = [];
    this.#press(false);
    this.#show(image);
    clear(this.#ink);
    this.#ink.drawImage(this.#seen.canvas, 0, 0, this.#side, this.#side);
  }

  #press(isDown: boolean): void {
    this.#isDown = isDown;
    this.#frame.classList.toggle("down", isDown);
    if (!isDown) return;
    this.#strokes.push([]);
    this.#move(this.#pen);
  }

  #move([x, y]: Point): void {
    const inside = (value: number): number => Math.max(0, Math.min(this.#side, value));
    this.#pen = [inside(x), inside(y)];
    const [left, top] = this.#pen.map((value) => `${(100 * value) / this.#side}%`);
    Object.assign(byId("pen").style, { left, top });
    if (!this.#isDown) return;
    this.#strokes.at(-1)?.push(this.#pen);
    paint(this.#ink, this.#strokes, PEN_WIDTH);
    this.#show(this.#convert());
  }

  /** Draws the strokes again at one size, so that a small digit's are no fatter than a large one's. */
  #convert(): Uint8Array | undefined {
    const points = this.#strokes.flat();
    const [[left, width], [top, height]] = [0, 1].map((axis) => {
      const least = points.reduce((found, point) => Math.min(found, point[axis]), this.#side);
      return [least, points.reduce((found, point) => Math.max(found, point[axis]), 0) - least];
    });
    const side = this.#scratch.canvas.width;
    const pen = side * PEN_SHARE;
    const scale = (side - pen) / Math.max(width, height, PEN_WIDTH);
    const fit = ([x, y]: Point): Point => [(x - left) * scale + pen / 2, (y - top) * scale + pen / 2];
    paint(
      this.#scratch,
      this.#strokes.map((stroke) => stroke.map(fit)),
      pen,
    );
    const { data } = this.#scratch.getImageData(0, 0, side, side);
    return toMnist(
      data.filter((_, i) => i % 4 === 3),
      side,
    );
  }

  #show(image: Uint8Array | undefined): void {
    this.image = image;
    const picture = new ImageData(SIDE, SIDE);
    for (const [i, value] of image?.entries() ?? []) picture.data.set([255, 255, 255, value], 4 * i);
    this.#seen.putImageData(picture, 0, 0);
    this.#frame.classList.toggle("blank", !image);
    this.onChange?.();
  }
}
