// What the network makes of the drawing.
import { byId, element } from "../dom.js";

/** Shows the probability of each digit, and names the likeliest. With none, the bars are empty. */
export function showOdds(odds?: readonly number[]): void {
  const best = odds ? odds.indexOf(Math.max(...odds)) : undefined;
  const prediction = byId("prediction");
  // A screen reader announces each write.
  if (prediction.textContent !== `${best ?? "?"}`) prediction.textContent = `${best ?? "?"}`;
  const rows = Array.from({ length: 10 }, (_, digit) => {
    const percent = `${Math.round(100 * (odds?.[digit] ?? 0))}%`;
    const bar = element("span", {});
    bar.style.width = percent;
    const cells = [element("b", {}, `${digit}`), element("span", { className: "bar" }, bar), odds ? percent : ""];
    return element("li", { className: digit === best ? "best" : "" }, ...cells);
  });
  byId("odds").replaceChildren(...rows);
}
