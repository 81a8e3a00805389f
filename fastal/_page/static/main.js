// The page as a whole: which row is shown, and what each key does.

import { preload, shown } from "./card.js";
import { Dock } from "./dock.js";
import { byId, counted, fill, isolated, make, onClick, say } from "./dom.js";
import { Link, stored } from "./link.js";
import { List } from "./list.js";
import { ending, notice, panel } from "./panel.js";

const VIEWS = ["label", "review", "history"];
const SKIP = "?";
// A key that comes this soon after a row was swapped was meant for the one before.
const BLINK = 400;

const link = new Link(heard);
const list = new List(link, render, () => dock.reset());
const dock = new Dock(answer, tell);
let view = "label";
/** The card on the screen, and when keys begin to count for it. */
let card = null;
let deafUntil = 0;
/** What can be undone, the latest last. */
const steps = [];
let refusals = [];
const drawn = new Map();

function tell(text, isFault = false) {
  say(byId("note"), text);
  byId("note").classList.toggle("fault", isFault);
}

/** Fills an element, unless it shows this already. */
function update(id, key, children) {
  const text = JSON.stringify(key);
  if (drawn.get(id) !== text) fill(byId(id), children());
  drawn.set(id, text);
}

function currentCard(isWilled) {
  if (view !== "label") return list.open?.card ?? null;
  const queue = link.queue;
  for (const id of queue.slice(0, 4)) preload(link.cards.get(id));
  const stays = !isWilled && queue.includes(card?.id);
  return link.cards.get(stays ? card.id : queue[0]) ?? null;
}

function standIn() {
  if (view === "label") return link.reply ? ending(link.reply, link.setup) : notice("Starting…");
  if (list.isLoading) return notice("Looking…");
  if (view === "history") return notice("No answer of yours is here.");
  return notice(
    "Nothing to review.",
    make("p", {}, "Disputes, suspect labels and skipped rows come here."),
  );
}

/** `isWilled` says that the person has just acted, and so expects another row. */
function render(isWilled = false) {
  if (!link.setup) return renderLink();
  const before = card;
  card = currentCard(isWilled);
  dock.configure(link.setup);
  if (card?.id !== before?.id) {
    if (!isWilled && before && view === "label") {
      deafUntil = performance.now() + BLINK;
      dock.interrupt();
    }
    if (card && view === "history" && link.setup.tags) dock.reset("", list.tags);
    byId("stage").scrollTop = 0;
  }
  if (card) {
    const context = view !== "label" && list.context();
    const key = [card.id, card.revision, context?.textContent];
    update("card", key, () => shown(card, link.setup.key).toSpliced(1, 0, context));
  } else {
    const element = standIn();
    update("card", element.textContent, () => element);
  }
  document.body.classList.toggle("idle", !card);
  // A button that is truly disabled would lose the focus.
  const usable = { undo: steps.length, later: card, skip: card && view !== "review" };
  for (const [id, isOn] of Object.entries(usable)) byId(id).ariaDisabled = !isOn;
  renderLink();
  if (!isWilled) renderFrame();
}

function renderFrame() {
  const { reply, setup } = link;
  say(byId("title"), setup.title);
  document.title = `${setup.title} · fastal`;
  say(byId("who"), reply?.name ?? link.name ?? "No name");
  if (!reply) return;
  const { counts, figures, yours, people, proved } = reply;
  update("panel", [counts, figures, yours, people, proved], () => panel(reply, setup));
  byId("to-review").hidden = !counts.disputed;
  say(byId("to-review"), String(counts.disputed));
}

function trouble() {
  const { error, reply, outbox } = link;
  const n = outbox.filter((action) => !action.later).length;
  const kept = n
    ? `This browser keeps ${counted(n, "unsaved answer")}, and will send ${n > 1 ? "them" : "it"}`
    : "";
  if (error?.status === 403) {
    return `The server has a new address. Open the one that fastal label printed. ${kept && `${kept} from there.`}`;
  }
  if (error) {
    const cause = error.status ? `reports a fault: ${error.message}` : "is not answering.";
    return `The server ${cause} ${kept ? `${kept} when it is back.` : "Every answer so far is saved."}`;
  }
  return reply?.unsaved ? `The server cannot write: ${reply.unsaved}. ${kept} when it can.` : "";
}

function renderLink() {
  const problem = link.error?.status === 400 ? "" : trouble();
  const faults = link.error ? [] : (link.reply?.faults ?? []);
  const lines = [problem, ...refusals, ...faults].filter(Boolean);
  update("alert", lines, () => lines.map((line) => make("p", {}, line)));
  const state = problem
    ? link.outbox.length
      ? "Not saved"
      : "Offline"
    : link.outbox.length
      ? "Saving"
      : "Saved";
  say(byId("saving"), state);
  byId("saving").dataset.state = problem ? "bad" : link.outbox.length ? "busy" : "good";
}

/** Takes the actions that the server has just saved or refused. */
function heard(settled) {
  let isWilled = false;
  for (const { action, refusal } of settled) {
    if (refusal) refused(action, refusal);
    else if (action.waits) passed(action);
    isWilled ||= Boolean(action.waits && !refusal);
  }
  // An answer that the server cannot check now is kept like any other.
  for (const action of link.error || link.reply?.unsaved ? link.outbox : []) {
    if (action.waits) passed(action);
    isWilled ||= Boolean(action.waits);
    action.waits = false;
  }
  if (link.error?.status === 400) askName(link.error.message);
  else if (link.setup && !link.name) chooseName();
  render(isWilled);
  if (isWilled) renderFrame();
}

function refused(action, refusal) {
  const at = steps.findIndex((step) => step.action.key === action.key);
  if (at >= 0) steps.splice(at, 1);
  if (action.id === card?.id) {
    if (link.setup.amounts) dock.reset(action.label);
    return tell(refusal, true);
  }
  refusals.push(
    `The answer ${isolated(action.label)} for ${isolated(action.id)} was not saved. ${refusal}`,
  );
}

function passed({ id, label }) {
  const what = label === SKIP ? "skipped" : isolated(label);
  tell(`${isolated(link.setup.key)} ${isolated(id)}: ${what}`);
  if (view !== "label") list.answered(id, label);
}

function act(what) {
  const isWaiting = link.outbox.some((action) => action.waits && action.id === card?.id);
  dock.reset();
  if (!card || !link.name || isWaiting || performance.now() < deafUntil) {
    if (card || !link.reply?.proved) tell("That came too soon, and was not saved.", true);
    return null;
  }
  const action = link.act({ id: card.id, ...what });
  steps.push({ action, card, view, item: list.open?.item });
  refusals = [];
  return action;
}

function answer(label, waits = false) {
  // To pass over a label that is under review must not take it away.
  if (label === SKIP && view === "review") return later();
  const action = act({ label, waits, review: view === "review" });
  if (!action) return;
  if (!waits) passed(action);
  render(!waits);
}

function later() {
  if (view !== "label") return list.move(1);
  const action = act({ later: true });
  if (action) tell(`${isolated(link.setup.key)} ${isolated(action.id)} will come back later.`);
  render(Boolean(action));
}

function undo() {
  const step = steps.pop();
  if (!step) return;
  const { id, key } = step.action;
  link.cards.set(id, step.card);
  link.act({ id, undo: key, recalls: step.view === "label" });
  tell(`Undone: ${isolated(link.setup.key)} ${isolated(id)}`);
  show(step.view, step.item);
}

/** Changes the view. A list opens at `item` if there is one. */
function show(name, item) {
  dock.reset();
  view = name;
  for (const button of document.querySelectorAll("nav button")) {
    if (button.dataset.view === name) button.setAttribute("aria-current", "page");
    else button.removeAttribute("aria-current");
  }
  byId("list").hidden = name === "label";
  if (name === "label") list.stop();
  else list.start(name, item);
  dock.focus();
  render(true);
}

function chooseName() {
  const name = stored("name", undefined, "sessionStorage") ?? link.setup.by;
  if (name) link.rename(name);
  else askName();
}

function askName(fault = "") {
  if (fault) link.name = stored("name", null, "sessionStorage");
  if (byId("naming").open) return;
  byId("name").value ||= link.name ?? stored("name") ?? "";
  say(byId("name-fault"), fault);
  byId("naming").showModal();
  byId("name").select();
}

function scroll(key) {
  const stage = byId("stage");
  const step = key.startsWith("Page") ? 0.85 * stage.clientHeight : 80;
  stage.scrollBy(0, key.endsWith("Up") ? -step : step);
}

/** Returns what a key does while nothing has been typed. */
function command({ key }) {
  const turn = (step) => () => show(VIEWS.at((VIEWS.indexOf(view) + step) % VIEWS.length));
  const vertical = (step) => () => (view === "label" ? scroll(key) : list.move(step));
  return {
    [SKIP]: () => answer(SKIP),
    ArrowRight: later,
    ArrowLeft: undo,
    ArrowUp: vertical(-1),
    ArrowDown: vertical(1),
    PageUp: () => scroll(key),
    PageDown: () => scroll(key),
    "[": turn(-1),
    "]": turn(1),
    Escape: () => show("label"),
  }[key];
}

function pressed(event) {
  const { key, target } = event;
  if (event.isComposing || target.closest("dialog")) return;
  if (target.id === "list-search") {
    if (["Enter", "Escape", "ArrowDown"].includes(key)) dock.focus();
    return;
  }
  if (target.closest("button") && [" ", "Enter"].includes(key)) {
    return event.repeat && event.preventDefault();
  }
  const isControl =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const stage = byId("stage");
  const canBrowse = view === "label" && stage.scrollHeight <= stage.clientHeight;
  if (isControl && key === "z" && !event.altKey && !dock.isTyping) event.repeat || undo();
  else if (isControl) return;
  // A key that is held down would label rows that nobody has read.
  else if (event.repeat && !dock.isTyping && !/Up$|Down$|Tab/.test(key)) event.preventDefault();
  else if (!dock.press(event, canBrowse)) {
    const action = !dock.isTyping && command(event);
    if (!action) return key.length === 1 && byId("box").focus();
    action();
  }
  event.preventDefault();
}

function setTheme(theme) {
  if (theme) document.documentElement.style.colorScheme = stored("theme", theme) ?? theme;
}

document.addEventListener("keydown", pressed);
// After a click, Enter must not press that button again.
document.addEventListener("click", ({ detail, target }) => {
  const isElsewhere =
    target.closest("input, #card, #panel") || document.querySelector("dialog[open]");
  if (detail && !isElsewhere) dock.focus();
});
byId("undo").addEventListener("click", undo);
onClick(byId("later"), later);
onClick(byId("skip"), () => answer(SKIP));
onClick(byId("who"), () => askName());
onClick(byId("help"), () => byId("keys").showModal());
onClick(byId("keys").querySelector("button"), () => byId("keys").close());
onClick(byId("theme"), () => {
  const chosen = document.documentElement.style.colorScheme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
});
for (const button of document.querySelectorAll("nav button")) {
  onClick(button, () => show(button.dataset.view));
}
byId("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = byId("name").value;
  stored("name", name);
  stored("name", name, "sessionStorage");
  steps.length = 0;
  link.rename(name);
  byId("naming").close();
  show("label");
});
setTheme(stored("theme"));
dock.focus();
link.sync();
