// The line to the server. An action stays in the browser's storage until it is saved.

import { token } from "./dom.js";

const BEAT = 1000;
const HUNGRY = 60;
const PATIENCE = 4000;
const MOST_ACTIONS = 100;

/** A browser may refuse storage, and actions must then wait in memory alone. */
export function stored(key, value, storage = "localStorage") {
  try {
    if (value === undefined) return window[storage].getItem(key);
    if (value === null) window[storage].removeItem(key);
    else window[storage].setItem(key, value);
    return value;
  } catch {
    return null;
  }
}

function storedKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

export async function post(route, body) {
  const response = await fetch(route, {
    method: "POST",
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE),
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export class Link {
  name = null;
  setup = null;
  /** The last full reply, and the error of the last request if it failed. */
  reply = null;
  error = null;
  outbox = [];
  cards = new Map();
  #tab = stored("tab", undefined, "sessionStorage") ?? token();
  #project = null;
  #queue = [];
  #timer = 0;
  #isBusy = false;
  #isDue = false;
  #isStored = true;

  constructor(listener) {
    this.listener = listener;
    // A tab that is duplicated copies its storage, and must not get this id.
    stored("tab", null, "sessionStorage");
    addEventListener("pagehide", () => {
      stored("tab", this.#tab, "sessionStorage");
      navigator.sendBeacon("leave", JSON.stringify({ tab: this.#tab }));
    });
    addEventListener("beforeunload", (event) => {
      if (this.outbox.length && !this.#isStored) event.preventDefault();
    });
    document.addEventListener("visibilitychange", () => document.hidden || this.sync());
  }

  /** Returns this tab's ids, as they will be once the server has all its actions. */
  get queue() {
    let queue = this.#queue;
    for (const action of this.outbox) {
      if (action.by !== this.name || action.waits) continue;
      queue = queue.filter((id) => id !== action.id);
      if (action.recalls) queue = [action.id, ...queue];
    }
    return queue.filter((id) => this.cards.has(id));
  }

  act(what) {
    const time = Math.max(Date.now(), (this.outbox.at(-1)?.time ?? 0) + 1);
    const action = { ...what, key: token(), by: this.name, time };
    this.outbox.push(action);
    this.#isStored = stored(this.#place(action.key), JSON.stringify(action)) !== null;
    this.sync();
    return action;
  }

  rename(name) {
    this.name = name;
    this.#queue = [];
    this.sync();
  }

  async sync() {
    clearTimeout(this.#timer);
    this.#isDue = this.#isBusy;
    if (this.#isBusy) return;
    this.#isBusy = true;
    let settled = [];
    try {
      settled = this.#take(this.name, await post("sync", this.#request()));
      this.error = null;
    } catch (error) {
      this.error = error;
    }
    this.#isBusy = false;
    this.#schedule();
    this.listener(settled);
  }

  #schedule() {
    const isStuck = this.error || this.reply?.unsaved;
    // A hidden tab falls silent, so that its rows go to others after a while.
    if (document.hidden && !this.outbox.length && this.reply) return;
    const isFed = this.queue.length > 1 || this.reply?.proved || this.reply?.dry;
    let pause = isFed || !this.name ? BEAT : HUNGRY;
    if (this.#isDue || this.outbox.length) pause = 0;
    this.#timer = setTimeout(() => this.sync(), isStuck ? BEAT / 2 : pause);
  }

  #place(key) {
    return `fastal ${this.#project} ${key}`;
  }

  #request() {
    return {
      project: this.#project,
      setup: this.setup?.revision,
      tab: this.#tab,
      name: this.name,
      holding: Object.fromEntries(this.#queue.map((id) => [id, this.cards.get(id)?.revision ?? 0])),
      actions: this.outbox.slice(0, MOST_ACTIONS),
    };
  }

  /** Takes in a reply, and returns each action that it settles, with any refusal. */
  #take(name, reply) {
    if (this.#project && this.#project !== reply.project) location.reload();
    if (!this.#project) this.#open(reply.project);
    this.setup = reply.setup ?? this.setup;
    const refused = new Map(Object.entries(reply.refused));
    const over = new Set([...reply.saved, ...refused.keys()]);
    const settled = this.outbox.filter((action) => over.has(action.key));
    this.outbox = this.outbox.filter((action) => !over.has(action.key));
    for (const key of over) stored(this.#place(key), null);
    if (reply.queue && name === this.name) {
      this.reply = reply;
      this.#queue = reply.queue;
      for (const card of reply.cards) this.cards.set(card.id, card);
      const needed = new Set([...reply.queue, ...this.outbox.map((action) => action.id)]);
      for (const id of this.cards.keys()) if (!needed.has(id)) this.cards.delete(id);
    }
    return settled.map((action) => ({ action, refusal: refused.get(action.key) }));
  }

  /** Finds the actions that an earlier page of this project could not send. */
  #open(project) {
    this.#project = project;
    const keys = storedKeys().filter((key) => key.startsWith(this.#place("")));
    const actions = keys.map((key) => JSON.parse(stored(key))).filter(Boolean);
    this.outbox = actions.sort((a, b) => a.time - b.time);
  }
}
