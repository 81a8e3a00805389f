// The buttons and the box in which an answer is given: a class, tags or an amount.

import { byId, fill, make, onClick } from "./dom.js";
import { areAlike, begins, found, keysFor, MOST_KEYS } from "./find.js";
import { stored } from "./link.js";

const [dock, box, options] = ["dock", "box", "options"].map(byId);
const PLAIN_AMOUNT = /^-?[0-9]{1,15}(\.[0-9]{1,9}|,[0-9]{1,2})?$/;
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

export class Dock {
  #setup = { classes: [] };
  #classes = [];
  #found = [];
  #at = -1;
  #tags = new Set();
  /** Whether what is typed was begun for another row. */
  #isStale = false;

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
    });
    onClick(byId("save"), () => this.#enter());
    onClick(byId("none"), () => this.answer("none"));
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
    // While the tab is open, no key comes to mean another class than it did.
    const had = JSON.parse(stored("keys", undefined, "sessionStorage") ?? "{}");
    const keys = keysFor(
      listed.map(([name]) => name),
      had,
    );
    stored("keys", JSON.stringify(had), "sessionStorage");
    this.#classes = listed.map(([name, text], at) => option(name, text, keys[at], `class-${at}`));
    dock.dataset.kind = setup.amounts ? "amount" : isMany ? "many" : "few";
    dock.classList.toggle(
      "described",
      listed.some(([, text]) => text),
    );
    byId("save").hidden = !(setup.amounts || setup.tags);
    byId("none").hidden = !setup.tags;
    options.setAttribute("aria-multiselectable", setup.tags);
    describeBox(setup, this.#classes);
    this.#filter();
  }

  /** Starts afresh, with nothing chosen but any tags that are being changed. */
  reset(typed = "", tags = []) {
    const wasUsed = this.isTyping || this.#at >= 0 || this.#tags.size;
    [box.value, this.#tags, this.#isStale] = [typed, new Set(tags), false];
    if (wasUsed || typed || tags.length) this.#filter();
  }

  /** Notes that the row was swapped. Cutting the typing short would save its second half. */
  interrupt() {
    this.#isStale = this.isTyping || this.#tags.size > 0;
  }

  /** Acts on a key, and says whether it did. `canBrowse` frees the arrows for the classes. */
  press(event, canBrowse) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isBrowsing = this.isTyping || this.#at >= 0 || canBrowse;
    const isUsed = this.isTyping || this.#tags.size || this.#at >= 0;
    if (event.key === "Enter") this.#enter();
    else if (event.key === "Escape" && isUsed) this.reset();
    else if (step && isBrowsing && this.#found.length) this.#move(step);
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
    if (this.#isStale) {
      this.reset();
      this.tell("The row changed while you were answering. Please answer this one anew.", true);
    } else if (this.#setup.amounts && typed) this.answer(typed, !PLAIN_AMOUNT.test(typed));
    else if (this.#setup.amounts) this.tell("Type an amount first.");
    else if (this.#at >= 0) this.#choose(this.#found[this.#at]);
    else if (typed)
      this.tell(this.#found.length ? "Choose with ↓, and then press Enter." : "Nothing fits.");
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
    const { amounts, open, tags } = this.#setup;
    const text = amounts ? "" : box.value.trim();
    const isAdding = open && text.startsWith("+");
    const typed = isAdding ? text.slice(1).trim() : text;
    const added = [...this.#tags].filter((tag) => !this.#classes.some(({ name }) => name === tag));
    const all = [...this.#classes, ...added.map((tag, at) => option(tag, "", "", `added-${at}`))];
    const same = all.filter(({ name }) => areAlike(name, typed));
    this.#found = isAdding ? same : typed ? found(typed, all) : all;
    // Where a name may be new, "spam" need not mean "not spam".
    const isMeant = typed && this.#found.length && (!open || begins(this.#found[0].name, typed));
    this.#at = isMeant ? 0 : -1;
    if (typed && open && !same.length) {
      const what = `Add this as a new ${tags ? "tag" : "class"}`;
      this.#found.push({ ...option(typed, what, "+", "new-class"), isNew: true });
      // Later on, a slip of the finger must not make a class, so that takes one more key.
      if (this.#at < 0 && (isAdding || all.length < 2)) this.#at = this.#found.length - 1;
    }
    this.#isStale &&= Boolean(text) || this.#tags.size > 0;
    // While some are hidden, the dock keeps its height, so that nothing else moves.
    options.style.minHeight = text ? `${options.offsetHeight}px` : "";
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

/** Lets a line end after an underscore, a dot or a slash. */
const breakable = (name) => name.split(/(?<=[_./])/).flatMap((part) => [part, make("wbr")]);

function option(name, description, key, id) {
  const element = make(
    "div",
    { role: "option", id, title: description ? `${name}: ${description}` : name },
    key && make("kbd", {}, key),
    make(
      "span",
      {},
      name !== key && make("b", { dir: "auto" }, breakable(name)),
      description && make("small", { dir: "auto" }, description),
    ),
  );
  return { name, description, key, element };
}

function describeBox({ amounts, tags, open }, classes) {
  const noun = tags ? "tag" : "class";
  let prompt = `Type a few letters to find a ${noun}${open ? ", or + to add one" : ""}`;
  if (classes.length <= MOST_KEYS)
    prompt = `Press a number, ${open ? "" : "or "}t${prompt.slice(1)}`;
  if (!classes.length) prompt = `Type the name of the first ${noun}`;
  if (amounts) prompt = "Type the amount";
  const keys = classes.filter(({ key }) => key).map(({ key, name }) => `${key}: ${name}`);
  box.placeholder = prompt;
  box.setAttribute("aria-label", [prompt, ...keys].join(". "));
  const roles = { role: "combobox", "aria-controls": "options", "aria-expanded": "true" };
  for (const [name, value] of Object.entries(roles)) {
    if (amounts) box.removeAttribute(name);
    else box.setAttribute(name, value);
  }
}
