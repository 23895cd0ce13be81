
// The panel: one episode, or one question with two attempts side by side.
const FIRST_ROWS = 8;
const MORE_ROWS = 500;
const REPLAYED = "This reply was made elsewhere. Below is its replay, not how the system came to it.";
const SIGNS = { missing: "\u2212", extra: "+", match: "=" };

const spoken = (verdict) => verdict.replace("_", " ");
const attemptName = ({ group, attempt }) => `${group.short}, attempt ${attempt}`;
const outcomeOf = ({ verdict, reason }) =>
  reason && reason !== spoken(verdict) ? `${spoken(verdict)}: ${reason}` : spoken(verdict);
const markOf = ({ look, symbol }) => make(`b.mark.${look}`, { "aria-hidden": true }, symbol);
const folded = (title, ...children) => make("details", make("summary", title), ...children);

function rowsView({ title, look, columns, uncompared, count, rows }) {
  const line = (tag, sign, cells) =>
    make(
      "tr",
      SIGNS[look] && make(`${tag}.sign`, sign),
      cells.map((cell, at) => make(uncompared.includes(at) ? `${tag}.uncompared` : tag, cell)),
    );
  const body = make("tbody");
  const more = make("button.more");
  const cut = make("p.note", `The page holds ${rows.length} of these. The files linked below have them all.`);
  const show = (number) => {
    const from = body.children.length;
    body.append(...rows.slice(from, from + number).map((cells) => line("td", SIGNS[look], cells)));
    const left = rows.length - body.children.length;
    more.textContent = left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${left}` : `Show the other ${left}`;
    more.hidden = !left;
    cut.hidden = left > 0 || count === rows.length;
  };
  more.onclick = () => show(MORE_ROWS);
  show(rows.length <= FIRST_ROWS + 2 ? rows.length : FIRST_ROWS);
  const table = make("div.scroll", make("table", make("thead", line("th", "", columns)), body));
  const view = make(`details.rows.${look}`, make("summary", title), table, more, cut);
  view.open = look !== "match";
  return view;
}

function queryView(side, title, query, instead) {
  if (!query) return make(`div.${side}`, make("h4", title), make("p.note", instead));
  // A browser would break a line after a variable's question mark.
  const kept = (text) => text.split(/(\?\w{1,30})/).map((each, at) => (at % 2 ? make("span.whole", each) : each));
  const pieces = query.pieces.flatMap((piece, at) => (at % 2 ? make("mark", kept(piece)) : kept(piece)));
  const prefixes = query.prefixes && folded("Prefixes", make("pre", query.prefixes));
  return make(`div.${side}`, make("h4", title), make("pre.query", pieces), prefixes);
}

const keyQueryView = (query) =>
  queryView("of-key", "The key: the question's reference query", query, "This run did not keep it. Rescoring adds it.");

const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A page that is served cannot know where its run is on the reader's disk.
function runFolderOf(episodeFile) {
  const folder = new URL("..", new URL(episodeFile, location.href));
  return folder.protocol === "file:" ? decodeURIComponent(folder.pathname).slice(0, -1) : "RUN";
}

// In prose, Markdown's headings and strong words are bold, and what is in a code fence is code.
const withBold = (text) =>
  text.split(/^#{1,6} (.+)$|\*\*(\S[^*\n]*)\*\*/m).map((piece, at) => (at % 3 && piece ? make("b", piece) : piece));
const proseOf = (text) =>
  text.split(/^[ \t]*```.*\n([^]*?)\n[ \t]*```[ \t]*$\n?/m).flatMap((piece, at) => (at % 2 ? make("pre", piece) : withBold(piece)));
const textView = (text, style) => (style === "code" ? make("pre.answer", text) : make("div.answer.prose", proseOf(text)));

function checkView([name, held, remark]) {
  const [look, symbol, outcome] = held ? ["correct", "\u2713", "held"] : held === null ? ["error", "-", "not checked"] : ["wrong", "\u00d7", "failed"];
  return make("li", markOf({ look, symbol }), make("span", `${name}: `, make("b", outcome), make("span.note", withCode(remark))));
}

const PART_VIEWS = {
  notice: ({ text }) => [make("p.notice", text)],
  text: ({ title, text, style }) => [make("h3", title), textView(text, style)],
  folded: ({ title, text, style }) => [folded(title, textView(text, style))],
  checks: ({ checks }) => [make("h3", "Checks"), make("ul.checks", checks.map(checkView))],
  review: ({ item }, isHalf, files) => [
    make("p.note", "To accept this answer, make its query the key, or record it as wrong:"),
    make("pre.command", `pytest-okn review ${quoted(runFolderOf(files.episode))} ${quoted(item)}`),
  ],
  tables: ({ title, note, tables }) => [make("h3", title), note && make("p", note), ...tables.map(rowsView)],
  queries: ({ answer, key, note }, isHalf) => {
    const own = queryView("of-answer", "The agent's query", answer, "It sent none.");
    return isHalf ? [own] : [make("div.pair.queries", own, keyQueryView(key)), note && make("p.note", note)];
  },
};

// A message is code if it is all of the episode's `code`, as a reply in bare Turtle is.
function stepView({ type, text, title, time, fault, reply, table }, code) {
  if (type === "turn") return make("li.turn.note", text);
  if (type === "text") return make("li.said", make("span.label", "Agent"), text.trim() === code ? make("pre", text) : proseOf(text));
  if (type === "reasoning") return make("li.said.reasoning", make("span.label", "Reasoning"), text);
  const raw = make("pre.reply", reply || "(empty reply)");
  const isShort = !table && (fault || reply.length <= 200);
  return make(
    "li.call",
    make("p", make("b", title), time && make("span.note", time), fault && make("span.fault", fault)),
    text && make("pre", text),
    table && rowsView(table),
    isShort ? raw : folded("Raw reply", raw),
  );
}

function* whyView(episode, reasons, message) {
  if (reasons.length) {
    const lines = reasons.map(([name, evidence]) => make("li", make("b", name), make("span", withCode(evidence))));
    yield make("ul.why", lines);
  } else if (message) {
    yield make(episode.verdict === "correct" ? "p" : "p.why", message);
  }
}

function* attemptView(episode, { episodes, pieces }, isHalf) {
  const view = episodes[episode.place];
  const [reasons, message] = [pieces[view.reasons], pieces[view.message]];
  const verdict = make("b", spoken(episode.verdict));
  const who = isHalf ? "" : ` \u00b7 ${episode.group.name}, attempt ${episode.attempt}`;
  yield make("p.outcome", markOf(episode), " ", verdict, who);
  yield make("p.note", view.facts.join(" \u00b7 "));
  yield* whyView(episode, reasons, message);
  for (const part of view.parts) yield* PART_VIEWS[pieces[part].type](pieces[part], isHalf, view.files);
  if (view.steps) {
    yield make("h3", "Conversation");
    const system = pieces[view.system];
    yield system === null ? make("p.note", REPLAYED) : folded("System prompt", textView(system, "prose"));
    const prompt = make("li.said.asked", make("span.label", "Prompt"), pieces[view.prompt]);
    const code = view.parts.map((part) => pieces[part]).find(({ type, style }) => type === "text" && style === "code");
    yield make("ol.conversation", prompt, view.steps.map((step) => stepView(pieces[step], code?.text)));
  }
  for (const note of pieces[view.notes]) yield make("p.note", `Note: ${note}`);
  if (reasons.length && message) yield folded("The failure, as pytest shows it", make("pre", message));
  const files = Object.entries(view.files ?? {});
  yield make("p.files", files.map(([what, href]) => make("a", { href }, `The ${what}, as JSON`)));
}

// The text of an RDF or a prose record is its whole prompt, which an episode has after its answer.
function* questionHeading(question, ...links) {
  const title = (question.kind === "rows" && question.text) || question.label;
  yield make(title.length > 150 ? "h2.long" : "h2", title);
  const total = `${question.correct} correct, ${question.scoreName} ${question.mean}`;
  yield make("p.note.about", make("span", question.name), make("span", total), ...links);
  if (question.meaning) yield make("p.note", question.meaning);
}

function* episodeView(episode, details, state) {
  const { question } = episode;
  const href = addressOf({ ...state, episode: "", question: question.name, left: episode.id, right: "" });
  yield* questionHeading(question, make("a", { href }, "Compare attempts"));
  yield* attemptView(episode, details, false);
}

// Unless the address says which, a miss is set beside a correct attempt, by the same model if any.
function pairOf({ episodes }, state) {
  const named = (id) => episodes.find((each) => each.id === id);
  const left = named(state.left) ?? episodes.find((each) => each.reason) ?? episodes[0];
  const others = episodes.filter((each) => each !== left);
  const unlike = others.filter((each) => !each.reason !== !left.reason && each.verdict !== "error");
  const right = named(state.right) ?? unlike.find((each) => each.group === left.group) ?? unlike[0] ?? others[0];
  return right ? { left, right } : { left };
}

function* questionView(question, details, state) {
  yield* questionHeading(question);
  if (question.kind !== "rows") yield folded("The task", textView(question.text, "prose"));
  const groups = [...new Set(question.episodes.map((each) => each.group))];
  const squaresOf = (group) =>
    question.episodes.filter((each) => each.group === group).map((each) => {
      const href = addressOf({ ...state, question: "", left: "", right: "", episode: each.id });
      return make(`a.mark.${each.look}`, { href, ...labelsOf(each) }, each.symbol);
    });
  yield make("ul.attempts", groups.map((group) => make("li", make("span", group.short), squaresOf(group))));
  const key = details.pieces.find((piece) => piece.type === "queries" && piece.key)?.key;
  if (key) yield keyQueryView({ ...key, pieces: [key.pieces.join("")] });

  const pair = pairOf(question, state);
  const half = ([side, chosen]) => {
    const options = question.episodes.map(
      (each) => new Option(`${attemptName(each)}: ${spoken(each.verdict)}`, each.id, false, each === chosen),
    );
    const choice = make("select", { id: side, "aria-label": `The attempt on the ${side}` }, options);
    choice.onchange = () => go({ ...state, left: pair.left.id, right: pair.right?.id, [side]: choice.value }, true);
    return make("div", choice, [...attemptView(chosen, details, true)]);
  };
  yield make("h3", pair.right ? "Two attempts side by side" : "The attempt");
  if (key) yield make("p.note", "Marks show where a query differs from the key.");
  yield make("div.pair.halves", Object.entries(pair).map(half));
}

function labelsOf(episode) {
  const label = `${attemptName(episode)}: ${outcomeOf(episode)}`;
  return { title: label, "aria-label": `${episode.question.label}, ${label}` };
}
