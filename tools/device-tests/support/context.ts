// A WebGL2 device whose context a test can watch, shrink or take away.
import { webgl } from "@weft/runtime-webgl";
import { onTestFinished, vi } from "vitest";

/** Watches a method of every context, which goes on working, until the test ends. */
export function spyOnGl(method) {
  const watched = vi.spyOn(WebGL2RenderingContext.prototype, method);
  onTestFinished(() => watched.mockRestore());
  return watched;
}

/** A device that ends with the test, and its context. */
export async function deviceWithContext(options?) {
  const getContext = vi.spyOn(HTMLCanvasElement.prototype, "getContext");
  const device = await webgl(options);
  const gl = getContext.mock.results[0].value;
  getContext.mockRestore();
  onTestFinished(() => device.destroy());
  return { device, gl };
}

/** Makes new contexts report other limits, by name, until the test ends. */
export function reportLimits(limits) {
  const { getParameter } = WebGL2RenderingContext.prototype;
  spyOnGl("getParameter").mockImplementation(function (name) {
    return Object.entries(limits).find(([key]) => this[key] === name)?.[1] ?? getParameter.call(this, name);
  });
}
