// The two views that go through a list: the history, and the review.

import { imageAt } from "./card.js";
import { byId, counted, fill, isolated, make, number, say } from "./dom.js";
import { post } from "./link.js";

const [items, search] = ["items", "list-search"].map(byId);
const WHY = { disputed: "Disputed", suspect: "Suspect", skipped: "Skipped" };
const WAIT = 400;

export class List {
  view = "history";
  /** The open row: its item, its card and its votes. */
  open = null;
  isLoading = true;
  #items = [];
  #total = 0;
  #isReady = true;
  #turn = 0;
  #wanted = null;
  #first = null;
  #timer = 0;

  /** `moved` is told when the person turns to another row. */
  constructor(link, listener, moved) {
    this.link = link;
    this.listener = listener;
    this.moved = moved;
    search.addEventListener("input", () => this.#load(0));
    items.addEventListener("click", (event) => {
      const at = event.target.closest("button")?.dataset.at;
      if (at === "more") this.#load(this.#items.length);
      else if (at) {
        moved();
        this.#select(Number(at));
      }
    });
  }

  /** Opens a list, at an item that it had before if one is given. */
  start(view, item) {
    const isOpen = view === this.view && this.#items.includes(item);
    if (item) item.answer = null;
    if (isOpen && view === "review") return this.#select(this.#items.indexOf(item));
    this.stop();
    this.#first = item;
    this.view = view;
    search.hidden = view !== "history";
    search.value = "";
    this.#draw();
    this.#load(0);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#turn += 1;
    [this.#items, this.#total, this.open, this.#wanted, this.isLoading] = [[], 0, null, null, true];
  }

  move(step) {
    const at = this.#items.indexOf(this.#wanted) + step;
    if (at >= this.#items.length - 1 && this.#items.length < this.#total)
      this.#load(this.#items.length);
    this.moved();
    if (this.#items[at]) this.#select(at);
  }

  /** The tags of the open answer, from which a change starts. */
  get tags() {
    const label = this.open.item.answer ?? this.open.item.label;
    return ["?", "none"].includes(label) ? [] : label.split("; ");
  }

  /** Notes a row's new answer. */
  answered(id, label) {
    const item = this.#items.find((one) => one.id === id);
    if (!item) return;
    item.answer = label;
    const at = this.#items.indexOf(item);
    const goesOn = this.view === "review" && at + 1 < this.#items.length;
    if (goesOn) return this.move(1);
    if (this.view === "history" && this.link.setup.tags) this.open = null;
    this.#select(at);
  }

  /** Returns a line on what has been said of the open row. */
  context() {
    const { item, votes } = this.open;
    // The votes may have been fetched before the latest answer was counted.
    const name = this.link.reply?.name;
    const own = item.answer ?? (this.view === "history" ? item.label : null);
    const mine = { by: name, label: own === "?" ? "skipped" : own };
    const known = own === null ? votes : [...votes.filter(({ by }) => by !== name), mine];
    const lines = known.map(({ by, label }) => `${isolated(by)}: ${isolated(label)}`);
    if (item.why === "suspect") {
      const chance = Math.min(99, Math.round(100 * item.chance));
      lines.push(
        `The model suggests ${isolated(item.suggested)}, and gives the label a ${chance}% chance of being wrong`,
      );
    }
    return make(
      "p",
      { class: "context" },
      lines.map((line) => make("span", {}, line)),
    );
  }

  async #load(start) {
    const turn = ++this.#turn;
    clearTimeout(this.#timer);
    // The list must show the answers that are still on their way.
    const isEarly = this.link.outbox.length > 0 && !this.link.error && !this.link.reply?.unsaved;
    const asked = { name: this.link.name, search: search.value, start };
    const reply = isEarly ? null : await post(this.view, asked).catch(() => null);
    if (turn !== this.#turn) return;
    this.#isReady = Boolean(reply) && reply.ready !== false;
    if (!this.#isReady) this.#timer = setTimeout(() => this.#load(start), isEarly ? 20 : WAIT);
    if (!reply) return;
    // In a review, rows that are on the screen keep their places.
    const kept = start || this.view === "review" ? this.#items : [];
    const known = new Set(kept.map((item) => item.id));
    this.#items = [...kept, ...reply.items.filter((item) => !known.has(item.id))];
    this.#total = reply.total;
    this.isLoading = !this.#isReady && !this.#items.length;
    const [first, ids] = [this.#first, this.#items.map(({ id }) => id)];
    this.#first = null;
    if (first && !ids.includes(first.id)) this.#items.unshift(first);
    if (this.#items.includes(this.#wanted)) this.#draw();
    else this.#select(Math.max(0, ids.indexOf(first?.id)));
  }

  async #select(at) {
    const item = this.#items[at] ?? null;
    this.#wanted = item;
    // No key may answer the old row while the new one is marked in the list.
    if (this.open?.item !== item) this.open = null;
    this.isLoading ||= Boolean(item);
    this.#draw();
    items.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    this.listener();
    const row = item && (await post("row", { id: item.id }).catch(() => null));
    if (!row || this.#wanted !== item) return;
    this.open = { item, ...row };
    this.isLoading = false;
    this.listener();
  }

  #draw() {
    const title =
      this.view === "review" ? `${number(this.#total)} to review` : counted(this.#total, "answer");
    say(byId("list-title"), title);
    const buttons = this.#items.map((item, at) => {
      const label = String(item.answer ?? item.label ?? "");
      const state = item.answer && this.view === "review" ? "Done" : WHY[item.why];
      return make(
        "button",
        {
          type: "button",
          "data-at": at,
          tabindex: -1,
          "aria-current": item === this.#wanted && "true",
        },
        item.image && make("img", { src: imageAt(item.id, item.image), alt: "", loading: "lazy" }),
        make(
          "span",
          {},
          state && make("em", { class: state.toLowerCase() }, state),
          make("b", { dir: "auto" }, label === "?" ? "Skipped" : label),
        ),
        make("small", { dir: "auto" }, item.summary || item.id),
      );
    });
    const hasMore = this.#items.length < this.#total;
    fill(
      items,
      buttons,
      hasMore && make("button", { type: "button", "data-at": "more" }, "Show more"),
      !this.#isReady && make("p", { class: "aside" }, "Looking for suspect labels…"),
    );
  }
}
