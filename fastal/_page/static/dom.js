// Making elements. Every string becomes a text node, so no data is ever read as markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child || child === 0);

export const make = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const draw = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const fill = (element, ...children) => element.replaceChildren(...present(children));

/** Sets a text only if it is new, since a screen reader would say it again. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps a name that is written from right to left from reordering the words around it. */
export const isolated = (text) => `\u2068${text}\u2069`;

export const number = (value) => value.toLocaleString("en");

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const token = () => crypto.randomUUID();

/** Acts on a click, but not on the second of a double one, which would meet another row. */
export function onClick(element, action) {
  element.addEventListener("click", (event) => event.detail < 2 && action());
}
