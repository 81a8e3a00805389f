// The buttons and the box in which an answer is given: a class, tags or an amount.

import { byId, fill, make } from "./dom.js";
import { areAlike, found, keysFor, MOST_KEYS } from "./find.js";

const [dock, box, options] = ["dock", "box", "options"].map(byId);
const PLAIN_AMOUNT = /^-?[0-9]{1,15}(\.[0-9]{1,9})?$/;
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

export class Dock {
  #setup = { classes: [] };
  #classes = [];
  #found = [];
  #at = -1;
  #tags = new Set();

  /** `answer` takes a label, and whether the server must pass it before the row goes. */
  constructor(answer, tell) {
    this.answer = answer;
    this.tell = tell;
    box.addEventListener("input", () => this.#filter());
    options.addEventListener("click", (event) => {
      const element = event.target.closest("[role=option]");
      const one = this.#found.find((other) => other.element === element);
      // The second click of a double one would land on a row that nobody has seen.
      if (one && (event.detail < 2 || this.#setup.tags)) this.#choose(one);
      this.focus();
    });
    byId("save").addEventListener("click", () => this.#enter());
    byId("none").addEventListener("click", () => this.answer("none"));
  }

  get isTyping() {
    return box.value !== "";
  }

  focus() {
    // On a touch screen, the box would bring up a keyboard over the buttons.
    const isTouch = matchMedia("(pointer: coarse)").matches && !this.#setup.amounts;
    (isTouch ? dock : box).focus({ preventScroll: true });
  }

  configure(setup) {
    if (setup === this.#setup) return;
    this.#setup = setup;
    const isMany = setup.classes.length > MOST_KEYS;
    const listed = isMany ? setup.classes.toSorted((a, b) => inOrder(a[0], b[0])) : setup.classes;
    const keys = keysFor(listed.map(([name]) => name));
    this.#classes = listed.map(([name, text], at) => option(name, text, keys[at], `class-${at}`));
    dock.dataset.kind = setup.amounts ? "amount" : isMany ? "many" : "few";
    dock.classList.toggle(
      "described",
      listed.some(([, text]) => text),
    );
    byId("save").hidden = !(setup.amounts || setup.tags);
    byId("none").hidden = !setup.tags;
    options.setAttribute("aria-multiselectable", setup.tags);
    describeBox(setup);
    this.#filter();
  }

  /** Starts afresh for a row, with nothing chosen. */
  reset(typed = "") {
    const wasFiltered = this.isTyping || this.#at >= 0 || this.#tags.size;
    this.#tags.clear();
    box.value = typed;
    if (wasFiltered || typed) this.#filter();
  }

  /** Acts on a key, and says whether it did. */
  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") this.#enter();
    else if (event.key === "Escape" && (this.isTyping || this.#tags.size)) this.reset();
    else if (step && this.isTyping && this.#found.length) this.#move(step);
    else if (this.isTyping) return false;
    else if (event.key === "-" && this.#setup.tags) this.answer("none");
    else return this.#pressDigit(event);
    return true;
  }

  #pressDigit(event) {
    // On some keyboards, the top row gives its digits only with Shift.
    const isTopRow = /^Digit/.test(event.code) && !event.shiftKey && !/\p{L}/u.test(event.key);
    const digit = isTopRow ? event.code.at(-1) : event.key;
    const one = this.#classes.find(({ key }) => key === digit);
    if (one) this.#choose(one);
    return Boolean(one);
  }

  #enter() {
    const typed = box.value.trim();
    if (this.#setup.amounts && typed) this.answer(typed, !PLAIN_AMOUNT.test(typed));
    else if (this.#setup.amounts) this.tell("Type an amount first.");
    else if (this.#at >= 0) this.#choose(this.#found[this.#at]);
    else if (typed)
      this.tell(this.#found.length ? "To add it, press ↓ and then Enter." : "Nothing fits.");
    else if (this.#tags.size) this.answer([...this.#tags].join("; "), this.#hasNewTag());
    else if (this.#setup.tags) this.tell("Choose a tag first, or press - for no tags.");
  }

  #hasNewTag() {
    return [...this.#tags].some((tag) => !this.#setup.classes.some(([name]) => name === tag));
  }

  #choose(one) {
    if (!this.#setup.tags) return this.answer(one.name, one.isNew);
    if (!this.#tags.delete(one.name)) this.#tags.add(one.name);
    box.value = "";
    this.#filter();
    this.tell(this.#tags.size ? `Tags: ${[...this.#tags].join(", ")}` : "No tag is chosen.");
  }

  #move(step) {
    const n = this.#found.length;
    this.#at = this.#at < 0 ? (step > 0 ? 0 : n - 1) : (this.#at + step + n) % n;
    this.#mark();
    this.#found[this.#at].element.scrollIntoView({ block: "nearest" });
  }

  #filter() {
    const typed = this.#setup.amounts ? "" : box.value.trim();
    const added = [...this.#tags].filter((tag) => !this.#classes.some(({ name }) => name === tag));
    const all = [...this.#classes, ...added.map((tag, at) => option(tag, "", "", `added-${at}`))];
    this.#found = typed ? found(typed, all) : all;
    // A slip of the finger must not make a class, so that takes one more key.
    this.#at = typed && this.#found.length ? 0 : -1;
    if (typed && this.#setup.open && !all.some(({ name }) => areAlike(name, typed))) {
      const what = `Add this as a new ${this.#setup.tags ? "tag" : "class"}`;
      this.#found.push({ ...option(typed, what, "+", "new-class"), isNew: true });
      if (this.#at < 0 && all.length < 2) this.#at = 0;
    }
    // While some are hidden, the dock keeps its height, so that nothing else moves.
    options.style.minHeight = typed ? `${options.offsetHeight}px` : "";
    fill(
      options,
      this.#found.map(({ element }) => element),
    );
    options.scrollTop = 0;
    this.#mark();
  }

  #mark() {
    this.#found.forEach(({ name, element }, at) => {
      const isChosen = this.#setup.tags ? this.#tags.has(name) : at === this.#at;
      element.setAttribute("aria-selected", isChosen);
      element.classList.toggle("active", at === this.#at);
    });
    box.setAttribute("aria-activedescendant", this.#found[this.#at]?.element.id ?? "");
  }
}

function option(name, description, key, id) {
  const element = make(
    "div",
    { role: "option", id, title: description ? `${name}: ${description}` : name },
    key && make("kbd", {}, key),
    make(
      "span",
      {},
      name !== key && make("b", { dir: "auto" }, name),
      description && make("small", { dir: "auto" }, description),
    ),
  );
  return { name, description, key, element };
}

function describeBox({ amounts, tags, open, classes }) {
  const noun = tags ? "tag" : "class";
  let prompt = `Type a few letters to find a ${noun}${open ? ", or a new one's name" : ""}`;
  if (classes.length <= MOST_KEYS) prompt = `Press a number, or t${prompt.slice(1)}`;
  if (!classes.length) prompt = `Type the name of the first ${noun}`;
  if (amounts) prompt = "Type the amount";
  const keys = keysFor(classes.map(([name]) => name)).map((key, at) => `${key}: ${classes[at][0]}`);
  box.placeholder = prompt;
  box.setAttribute("aria-label", [prompt, ...keys].join(". "));
  const roles = { role: "combobox", "aria-controls": "options", "aria-expanded": "true" };
  for (const [name, value] of Object.entries(roles)) {
    if (amounts) box.removeAttribute(name);
    else box.setAttribute(name, value);
  }
}
