// One row, as a person would want to read it.

import { make } from "./dom.js";

const SHORT = 280;
const LONG_FIELD = 60;
const images = new Map();
const MOST_KEPT = 40;

export const imageAt = (id, column) => `image?${new URLSearchParams({ id, column })}`;

/** Returns a row's image, which starts to load when it is first asked for. */
function image(id, column) {
  const src = imageAt(id, column);
  if (!images.has(src)) {
    const element = make("img", { src, alt: `The image in ${column}` });
    element.addEventListener("load", () => {
      const side = Math.max(element.naturalWidth, element.naturalHeight);
      element.classList.toggle("small", side < 256);
    });
    element.addEventListener("error", () => {
      element.alt = `The image in ${column} cannot be shown.`;
      images.delete(src);
    });
    images.set(src, element);
    if (images.size > MOST_KEPT) images.delete(images.keys().next().value);
  }
  return images.get(src);
}

export function preload(card) {
  for (const column of card.images) image(card.id, column);
}

function text({ name, parts }, isAlone) {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const isTitle = /^(title|subject|headline)$/i.test(name);
  const kind = (isAlone || isTitle) && length <= SHORT ? "text short" : "text";
  const words = parts.map((part, at) => (at % 2 ? make("mark", {}, part) : part));
  return make(
    "section",
    {},
    !isAlone && make("h3", { dir: "auto" }, name),
    make("p", { class: kind, dir: "auto" }, length ? words : blank()),
  );
}

const blank = () => make("span", { class: "blank" }, "empty");

function field({ name, text, matters }) {
  const value = text.trim() ? make(matters ? "mark" : "bdi", {}, text) : blank();
  const place = { class: text.length > LONG_FIELD && "wide" };
  return make("div", place, make("dt", { dir: "auto" }, name), make("dd", { dir: "auto" }, value));
}

/** Returns the elements of a card, under a line that names its row. */
export function shown(card, key) {
  const isAlone = card.texts.length === 1 && !card.images.length;
  const isEmpty = !(card.texts.length + card.images.length + card.fields.length);
  return [
    make("h2", {}, make("bdi", {}, key), " ", make("bdi", { id: "row-id" }, card.id)),
    card.images.length > 0 &&
      make("div", { class: "images" }, ...card.images.map((column) => image(card.id, column))),
    ...card.texts.map((one) => text(one, isAlone)),
    card.fields.length > 0 && make("dl", { class: "fields" }, card.fields.map(field)),
    isEmpty && make("p", { class: "blank" }, "This row has nothing to show but its id."),
  ];
}
