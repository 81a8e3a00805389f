// The side panel, and what is shown in place of a row once the work is done.

import { counted, draw, make, number } from "./dom.js";

const METRICS = {
  right: "Labels right if you stopped now",
  accuracy: "Accuracy",
  mae: "Mean absolute error",
};

const percent = (share, digits = 1) => `${Number((100 * share).toFixed(digits))}%`;
const amount = (value) => number(Number(value.toPrecision(3)));
// A bound is rounded so that it stays true.
const atMost = (share) => percent(Math.ceil(share * 1e4 - 1e-9) / 1e4, 2);
const atLeast = (share) => percent(Math.floor(share * 1e3 + 1e-9) / 1e3);

const block = (title, ...children) => make("section", {}, make("h2", {}, title), ...children);
const figure = (text) => make("p", { class: "figure" }, text);
const aside = (...text) => make("p", { class: "aside" }, ...text);

function bar(share) {
  const inner = make("i");
  inner.style.width = `${100 * Math.min(1, share)}%`;
  return make("div", { class: "bar" }, inner);
}

function claim(figures, bound) {
  const sure = `With ${percent(figures.confidence, 2)} confidence`;
  if ("found" in figures) {
    return `${sure}, at least ${atLeast(figures.recall_bound)} of the wanted rows are found.`;
  }
  const wrong = figures.tolerance === null ? "wrong" : `off by more than ${figures.tolerance}`;
  return `${sure}, at most ${atMost(bound)} of the pool's labels are ${wrong}.`;
}

function goal({ figures, counts, proved }) {
  const isSearch = "found" in figures;
  if (!(isSearch || figures.max_error)) return null;
  const aim = isSearch
    ? `Goal: find ${percent(figures.recall, 2)}`
    : `Goal: at most ${percent(figures.max_error, 2)} wrong`;
  const hasBound = isSearch ? figures.recall_bound > 0 : figures.error_bound !== null;
  const bound = hasBound ? claim(figures, figures.error_bound) : "Nothing is proved yet.";
  if (proved) return block(aim, figure("Proved"), bar(1), aside(figures.proved && bound));
  const since = counts.labeled - figures.labels;
  const left = (key) => Math.max(1, figures.labels_needed[key] - since);
  // Until a model has something to go by, the forecast is only the worst case.
  const isKnown = figures.labels_needed?.value < figures.labels_needed?.high || hasBound;
  if (!isKnown)
    return block(aim, figure("Starting"), bar(0), aside("A forecast comes after a few labels."));
  return block(
    aim,
    make(
      "p",
      { class: "figure" },
      number(left("value")),
      make("small", {}, " labels still needed"),
    ),
    bar(counts.labeled / (counts.labeled + left("value"))),
    aside(`A forecast: ${number(left("low"))} to ${number(left("high"))}. ${bound}`),
  );
}

function quality({ figures, counts }) {
  if ("found" in figures) {
    const guess = figures.recall_estimate;
    const range = guess && `${percent(guess.low, 0)} to ${percent(guess.high, 0)}`;
    return block(
      "Found",
      figure(number(counts.found)),
      guess && aside(`Probably ${percent(guess.value, 0)} of them (${range}).`),
      curve(figures.curve, number, "Rows found"),
    );
  }
  const name = METRICS[figures.metric];
  if (!name || (figures.metric === "right" && !figures.estimate)) return null;
  if (!figures.estimate) {
    return block(name, aside("An estimate comes after about 50 answers on this page."));
  }
  const shown = figures.metric === "mae" ? amount : percent;
  const [value, low, high] = figures.estimate.map((x) => shown(x));
  const kind = figures.metric === "right" ? "A guess, and no proof" : "95% interval";
  return block(
    name,
    figure(value),
    aside(`${kind}: ${low} to ${high}.`),
    curve(figures.curve, figures.metric === "mae" ? amount : (x) => percent(x, 0), name),
  );
}

/** Draws a value and its range against the number of labels. */
function curve(points, shown, name) {
  if (points.length < 2) return null;
  const [left, right, top, bottom] = [40, 252, 8, 88];
  const last = points.at(-1);
  const least = Math.min(last[2], ...points.map((point) => point[1]));
  const most = Math.max(last[3], ...points.map((point) => point[1]));
  const x = (n) => left + ((right - left) * (n - points[0][0])) / (last[0] - points[0][0] || 1);
  const y = (value) =>
    bottom - (bottom - top) * Math.max(0, Math.min(1, (value - least) / (most - least || 1)));
  const line = (column) => points.map((point) => `${x(point[0])},${y(point[column])}`);
  const text = (at, height, anchor, words) =>
    draw("text", { x: at, y: height, "text-anchor": anchor }, words);
  const told = `${name}: from ${shown(points[0][1])} to ${shown(last[1])} at ${last[0]} labels`;
  return draw(
    "svg",
    { class: "curve", viewBox: "0 0 258 106", role: "img", "aria-label": told },
    draw("path", { class: "grid", d: `M${left} ${top}H${right}M${left} ${bottom}H${right}` }),
    draw("polygon", { points: [...line(2), ...line(3).reverse()].join(" ") }),
    draw("polyline", { points: line(1).join(" ") }),
    draw("circle", { cx: x(last[0]), cy: y(last[1]), r: 3 }),
    text(left - 6, top + 4, "end", shown(most)),
    text(left - 6, bottom + 3, "end", shown(least)),
    text(left, 103, "start", number(points[0][0])),
    text(right, 103, "end", counted(last[0], "label")),
  );
}

function tally({ counts, yours, people }) {
  const line = (name, n, isShown = n > 0) =>
    isShown && make("div", {}, make("dt", {}, name), make("dd", {}, number(n)));
  return block(
    "Rows",
    make(
      "dl",
      { class: "counts" },
      line("Labelled", counts.labeled, true),
      line("Your answers here", yours, true),
      line("Skipped", counts.skipped),
      line("Disputed", counts.disputed),
      line("Out on sheets", counts.pending),
      line("In the pool", counts.rows, true),
    ),
    people.length > 1 &&
      aside("Here now: ", ...people.flatMap((name, at) => [at > 0 && ", ", make("bdi", {}, name)])),
  );
}

function classes({ counts }, setup) {
  const most = Math.max(0, ...counts.classes.map(([, n]) => n));
  if (!most) return null;
  const isPart = counts.classes.length < setup.classes.length;
  const rows = counts.classes
    .filter(([, n]) => n || !isPart)
    .map(([name, n]) =>
      make(
        "div",
        {},
        make("dt", { dir: "auto", title: name }, name),
        make("dd", {}, bar(n / most), number(n)),
      ),
    );
  return block(
    isPart ? "Commonest labels" : "Labels",
    make("dl", { class: "shares" }, rows),
    isPart &&
      counts.unseen > 0 &&
      aside(`${number(counts.unseen)} of ${number(setup.classes.length)} have no row yet.`),
  );
}

export const panel = (reply, setup) => [
  goal(reply),
  quality(reply),
  tally(reply),
  classes(reply, setup),
];

export const notice = (title, ...lines) =>
  make("div", { class: "notice" }, make("h2", {}, title), ...lines);

/** Returns what stands in for a row when there is none. */
export function ending({ proved, dry, held, counts, figures }, setup) {
  const commands = [
    make("p", {}, "To write a label for every row, and to save the model, run:"),
    make("pre", {}, `${setup.export}\n${setup.model}`),
  ];
  if (proved) {
    const done = notice(
      "The goal is proved. You can stop.",
      figures.proved && make("p", {}, claim(figures, figures.error_bound)),
      make("p", {}, `People labelled ${number(counts.labeled)} of ${counted(counts.rows, "row")}.`),
      commands,
    );
    done.classList.add("proved");
    return done;
  }
  if (!dry) return notice("Choosing rows…");
  const rest = [
    held > 0 && `${counted(held, "row")} on other people's pages`,
    counts.pending > 0 && `${counted(counts.pending, "row")} on sheets`,
    counts.disputed > 0 && `${counted(counts.disputed, "disputed row")} under Review`,
    counts.skipped > 0 && `${counted(counts.skipped, "skipped row")} under Review`,
  ].filter(Boolean);
  if (!rest.length) return notice("Every row has a label.", commands);
  return notice(
    "No row is left for you.",
    make("p", {}, `Still open: ${rest.join(", ")}.`),
    commands,
  );
}
