// The only ways in which the page finds and makes elements. A string is always text, and never markup.

/** The element of index.html that has this id. */
export function byId<Found extends HTMLElement = HTMLElement>(id: string): Found {
  const found = document.querySelector<Found>(`#${id}`);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** A new element with properties and children. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
