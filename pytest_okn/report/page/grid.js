
// The grid of every attempt: its filters, its order and its keys.
const { groups = [], questions = [], words = [], evidence = [] } = JSON.parse(byId("catalogue")?.textContent ?? "{}");
const episodeById = new Map();
questions.forEach((question, number) => {
  question.number = number;
  question.episodes = question.episodes
    .map(([id, group, attempt, verdict, look, symbol, reason, said, faults, why], place) => (
      { id, rank: group, group: groups[group], attempt, verdict, look, symbol, reason, said, faults, why, place, question }
    ))
    .sort((a, b) => a.rank - b.rank || a.attempt - b.attempt);
  for (const episode of question.episodes) episodeById.set(episode.id, episode);
});

const isRepeated = questions.some(({ episodes }) => episodes.some((each) => each.attempt > 1));

const FILTERS = {
  model: ({ group }, value) => group.name === value,
  verdict: ({ verdict, reason }, value) => (value === "miss" ? Boolean(reason) : verdict === value),
  reason: ({ reason }, value) => reason === value,
  category: ({ question }, value) => question.categories.includes(value),
  record: ({ question }, value) => question.name === value,
  corpus: ({ question }, value) => question.corpus === value,
  template: ({ question }, value) => question.template === value,
  graph: ({ question }, value) => question.graph === value,
  arm: ({ question }, value) => question.arm === value,
  fault: ({ faults }, value) => faults.includes(value),
  text: (episode, value) => {
    const { question, group, reason, said } = episode;
    episode.searched ??= [question.name, question.text, group.name, reason, words[said]].join(" ").toLowerCase();
    return value.toLowerCase().split(/\s+/).every((word) => episode.searched.includes(word));
  },
};
const ORDERS = {
  hardest: (a, b) => (a.score ?? 2) - (b.score ?? 2),
  easiest: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};
const GRID_STOPS = ".grid th a, .grid button";
let shown = { key: null, questions: [], episodes: [] }; // in the grid's order

function fillFilters() {
  const episodes = [...episodeById.values()];
  const distinct = (values) => [...new Set(values)].filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare);
  const isMixed = new Set(groups.map((group) => group.kind)).size > 1;
  const choices = {
    model: groups.map((group) => [isMixed ? group.name : group.short, group.name]),
    verdict: distinct(episodes.map((each) => each.verdict)).map((each) => [spoken(each), each]),
    reason: distinct(episodes.map((each) => each.reason)).map((each) => [each, each]),
    category: distinct(questions.flatMap((each) => each.categories)).map((each) => [each, each]),
  };
  for (const [name, options] of Object.entries(choices)) {
    const select = byId("filters").elements[name];
    select.append(...options.map(([label, value]) => new Option(label, value)));
    select.hidden = options.length < (name === "reason" ? 1 : 2);
  }
}

function gridOf(kind, rows, state, isFiltered) {
  const isSorted = Object.hasOwn(ORDERS, state.sort);
  const present = new Set(rows.flatMap(([, episodes]) => episodes.map((each) => each.group)));
  const columns = groups.filter((group) => present.has(group));
  const heading = (group) =>
    make("th", { scope: "col", title: group.name }, make("span", group.short), make("small", group.correct));
  const row = ([question, episodes]) => {
    const href = addressOf({ ...filtersOf(state), question: question.name });
    question.link = make("a", { href, tabindex: -1, title: question.text }, make("b", question.label), make("span", question.text));
    const cell = (group) =>
      make("td", { "data-name": group.short }, episodes.filter((each) => each.group === group).map(squareOf));
    const score = isSorted && make("td.total.score", { "data-name": question.scoreName }, question.mean);
    const line = make("tr", make("th", { scope: "row" }, question.link), make("td.total", question.correct), score, columns.map(cell));
    const misses = isFiltered ? episodes.filter((each) => each.reason) : [];
    return misses.length ? [line, evidenceOf(misses, line.cells.length, state)] : [line];
  };
  const corner = groups.every((group) => group.kind === kind) ? "question" : `${kind} records`;
  const totals = ["correct", isSorted && rows[0][0].scoreName].map((name) => name && make("th.total", { scope: "col" }, name));
  const head = make("tr", make("th", { scope: "col" }, corner), totals, columns.map(heading));
  return make("table.grid", make("thead", head), make("tbody", rows.flatMap(row)));
}

// The row under a question: each miss's reason and evidence. Misses that have the same share a line.
function evidenceOf(misses, width, state) {
  const alike = new Map();
  for (const miss of misses) {
    const key = `${miss.why} ${miss.reason}`;
    alike.set(key, [...(alike.get(key) ?? []), miss]);
  }
  const line = (same) => {
    const [{ reason, why }] = same;
    const links = same.flatMap(({ id, group, attempt }, at) => {
      const isNamed = same[at - 1]?.group === group;
      const name = isNamed ? `#${attempt}` : isRepeated ? `${group.short} #${attempt}` : group.short;
      return [at ? ", " : "", make("a", { href: addressOf({ ...filtersOf(state), episode: id }), tabindex: -1 }, name)];
    });
    const said = evidence[why].join("") === reason ? [] : [": ", ...withCode(evidence[why])];
    return make("li", make("span.who", links), " ", make("b", reason), said);
  };
  return make("tr.evidence", make("td", { colspan: width }, make("ul", [...alike.values()].map(line))));
}

function squareOf(episode) {
  const attributes = { value: episode.id, "data-verdict": episode.verdict, ...labelsOf(episode) };
  episode.square ??= make(`button.mark.${episode.look}`, attributes, episode.symbol);
  episode.square.tabIndex = -1;
  return episode.square;
}

function filtersOf(state) {
  const names = [...Object.keys(FILTERS), "sort"];
  return { part: "episodes", ...Object.fromEntries(names.map((name) => [name, state[name] ?? ""])) };
}

function showGrid(state) {
  const key = addressOf(filtersOf(state));
  if (key === shown.key) return;
  const active = Object.entries(FILTERS).filter(([name]) => state[name]);
  const passes = (episode) => active.every(([name, test]) => test(episode, state[name]));
  const order = Object.hasOwn(ORDERS, state.sort) ? ORDERS[state.sort] : () => 0;
  const kinds = [...new Set(questions.map((question) => question.kind))].map((kind) => [
    kind,
    questions
      .filter((question) => question.kind === kind)
      .sort(order)
      .map((question) => [question, question.episodes.filter(passes)])
      .filter(([, episodes]) => episodes.length),
  ]);
  const rows = kinds.flatMap(([, each]) => each);
  shown = { key, questions: rows.map(([question]) => question), episodes: rows.flatMap(([, each]) => each) };
  const grids = kinds.filter(([, each]) => each.length).map(([kind, each]) => gridOf(kind, each, state, active.length > 0));
  byId("grids").replaceChildren(...(rows.length ? grids : [make("p.nothing", "No episode passes these filters.")]));
  byId("grids").scrollTo(0, 0);
  if (rows.length) shown.episodes[0].square.tabIndex = 0;
  showFilters(state, active.map(([name]) => name));
}

// A filter that the form cannot show, such as one from a table's link, is a chip.
function showFilters(state, active) {
  const { elements } = byId("filters");
  for (const field of elements) if (field.value !== (state[field.name] ?? "")) field.value = state[field.name] ?? "";
  for (const select of all("#filters select")) if (select.selectedIndex < 0) select.selectedIndex = 0;
  const chips = active
    .filter((name) => elements[name]?.value !== state[name] || elements[name].hidden)
    .map((name) => {
      const href = addressOf({ ...filtersOf(state), [name]: "" });
      return make("a.chip", { href, title: "Remove this filter" }, `${name}: ${state[name]} \u00d7`);
    });
  if (active.length) chips.push(make("a", { href: addressOf({ part: "episodes", sort: state.sort }) }, "Show all"));
  byId("chips").replaceChildren(...chips);
  const total = counted(episodeById.size, "episode");
  byId("count").value = active.length ? `${shown.episodes.length.toLocaleString("en")} of ${total}` : total;
}

// The grid is one stop for Tab, and the arrow keys move within it.
function focusInGrid(element) {
  if (!element?.isConnected) return;
  for (const stop of all("#grids [tabindex='0']")) stop.tabIndex = -1;
  element.tabIndex = 0;
  element.focus();
}

function neighbourOf(element, key) {
  const stops = (root) => (root ? all(GRID_STOPS, root) : []);
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const line = stops(byId("grids"));
    return line[line.indexOf(element) + (key === "ArrowLeft" ? -1 : 1)];
  }
  const cell = element.closest("td, th");
  const way = key === "ArrowUp" ? "previousElementSibling" : "nextElementSibling";
  for (let row = cell.parentElement[way]; row; row = row[way]) {
    const there = stops(row.cells[cell.cellIndex]);
    if (there.length) return there[stops(cell).indexOf(element)] ?? there.at(-1);
  }
}
