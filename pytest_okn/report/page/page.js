// Text from records, models and servers enters the page as text nodes only. Keep this file ASCII.
"use strict";

const byId = (id) => document.getElementById(id);
const squares = [...document.querySelectorAll(".grid button")];
const PARTS = {
  missing: ["\u2212", "in the key, not in the answer"],
  extra: ["+", "in the answer, not in the key"],
  match: ["=", "in both"],
  given: ["\u00b7", "in the answer"],
};
let data = null; // parsed on the first click, so that the page opens quickly
let current = null;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function filter() {
  const wanted = [...new FormData(byId("filters"))].filter(([, value]) => value !== "");
  for (const square of squares) {
    square.hidden = !wanted.every(([name, value]) => square.dataset[name] === value);
  }
  for (const row of document.querySelectorAll(".grid tbody tr")) {
    row.hidden = !row.querySelector("button:not([hidden])");
  }
  const shown = squares.filter((square) => !square.hidden).length;
  byId("count").value = `${shown} of ${squares.length} episodes`;
}

function diffTable(diff) {
  const row = (tag, className, sign, cells) =>
    make("tr", className, ...[sign, ...cells].map((cell) => make(tag, "", cell)));
  const body = make("tbody", "");
  const width = Math.max(diff.columns.length, diff.answerColumns?.length ?? 0, 1);
  const wide = (className, text) => {
    const cell = make("td", "", text);
    cell.colSpan = width + 1;
    return make("tr", className, cell);
  };
  for (const { part, count, rows } of diff.parts) {
    if (!count) continue;
    const [sign, meaning] = PARTS[part];
    const capped = count > rows.length ? `; the first ${rows.length} are shown` : "";
    body.append(wide("part", `${count} ${count === 1 ? "row" : "rows"} ${meaning}${capped}`));
    const names = (part !== "missing" && diff.answerColumns) || diff.columns;
    body.append(row("th", "", "", names), ...rows.map((cells) => row("td", part, sign, cells)));
  }
  if (!body.children.length) body.append(wide("part", "No rows."));
  return make("div", "scroll", make("table", "diff", body));
}

function* callsOf(episode, text) {
  yield make("h3", "", `Tool calls (${episode.callCount})`);
  if (episode.calls.length < episode.callCount) {
    yield make("p", "note", `${episode.calls.length} are shown; the episode file has them all.`);
  }
  for (const call of episode.calls) {
    const title = make("summary", "", make("b", "", `${call.number}. ${call.tool}`));
    title.append(make("span", "note", ` ${call.time} `));
    if (call.fault) title.append(make("span", "fault", `! ${call.fault}`));
    const details = make("details", "call", title);
    if (text(call.arguments)) details.append(make("pre", "", text(call.arguments)));
    details.append(make("pre", "reply", text(call.result) || "(empty reply)"));
    details.open = true;
    yield details;
  }
}

function* viewOf(episode, text) {
  yield make("h2", "", text(episode.question));
  yield make("p", "", make("b", "", episode.who), make("br", ""), text(episode.facts));
  if (episode.file) {
    const link = make("a", "", "The whole episode, as JSON");
    link.href = episode.file;
    yield make("p", "", link);
  }
  if (episode.trouble) yield make("p", "fault", episode.trouble);
  if (text(episode.message)) yield make("pre", "message", text(episode.message));
  for (const fault of episode.faults) yield make("p", "fault", `Upstream fault: ${text(fault)}`);
  yield make("h3", "", "Prompt");
  yield make("pre", "prose", text(episode.prompt));
  if (text(episode.system)) {
    const system = make("pre", "prose", text(episode.system));
    yield make("details", "", make("summary", "", "System prompt"), system);
  }
  if (text(episode.diff)) {
    yield make("h3", "", "Answer against key");
    yield diffTable(JSON.parse(text(episode.diff)));
  }
  if (episode.callCount) yield* callsOf(episode, text);
  if (text(episode.final)) {
    yield make("h3", "", "Final message");
    yield make("pre", "", text(episode.final));
  }
}

function show(square) {
  current?.removeAttribute("aria-current");
  byId("episode").hidden = !square;
  document.body.classList.toggle("reading", Boolean(square));
  if (square) {
    data ??= JSON.parse(byId("data").textContent);
    const text = (number) => data.texts[number] ?? "";
    byId("view").replaceChildren(...viewOf(data.episodes[square.value], text));
    byId("episode").scrollTop = 0;
    square.setAttribute("aria-current", "true");
    square.scrollIntoView({ block: "nearest", inline: "nearest" });
    byId("episode").focus({ preventScroll: true });
  } else {
    current?.focus();
  }
  current = square;
  history.replaceState(null, "", square ? `#episode-${square.value}` : "#episodes");
}

function step(direction) {
  const shown = squares.filter((square) => !square.hidden || square === current);
  show(shown[shown.indexOf(current) + direction] ?? current);
}

function followLink() {
  const square = squares.find((each) => location.hash === `#episode-${each.value}`);
  if (square) show(square);
}

if (squares.length) {
  byId("episodes").addEventListener("click", ({ target }) => {
    if (target.matches(".grid button")) show(target);
  });
  byId("filters").addEventListener("change", filter);
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  byId("close").addEventListener("click", () => show(null));
  document.addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && current) show(null);
  });
  window.addEventListener("hashchange", followLink);
  byId("count").value = `${squares.length} episodes`;
  followLink();
}
