// The only way in which the page makes elements. A string is always text, and never markup.

type Child = Node | string;

/** An HTML element with classes and children. */
export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** An SVG element with attributes and children. */
export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number>,
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** A button that does something. */
export function button(className: string, action: () => void, ...children: Child[]): HTMLButtonElement {
  const made = html("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/** A whole number with its thousands marked. */
export const formatCount = (count: number): string => count.toLocaleString("en");

/** A count with its noun. */
export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
