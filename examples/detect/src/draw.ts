// Shows a photo with its boxes.
import type { Detection } from "./detect.js";

const MOST_WIDTH = 1536;

/** What is written on a box. */
export const captionOf = ({ label, score }: Detection): string => `${label} ${Math.round(100 * score)}%`;

/** Draws the photo and its objects, and sizes the canvas to suit. */
export function draw(canvas: HTMLCanvasElement, photo: ImageBitmap, detections: readonly Detection[]): void {
  const scale = Math.min(1, MOST_WIDTH / photo.width);
  canvas.width = photo.width * scale;
  canvas.height = photo.height * scale;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser gives no canvas");
  context.scale(scale, scale);
  context.drawImage(photo, 0, 0);
  const size = photo.width / 32;
  Object.assign(context, {
    font: `${size}px system-ui`,
    textBaseline: "top",
    lineWidth: size / 6,
    strokeStyle: "gold",
  });
  for (const detection of detections) {
    const { left, top, width, height } = detection;
    const [x, y, caption] = [Math.max(0, left), Math.max(0, top), ` ${captionOf(detection)} `];
    context.strokeRect(left, top, width, height);
    context.fillStyle = "gold";
    context.fillRect(x, y, context.measureText(caption).width, 1.2 * size);
    context.fillStyle = "black";
    context.fillText(caption, x, y + 0.1 * size);
  }
}
