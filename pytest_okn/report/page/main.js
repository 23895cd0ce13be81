
// Showing what the address says, and changing the address.
const parts = all(".part");
const panel = byId("episode");
const readouts = all(".readout").map(setUpReadout);
const DOUBLE_CLICK_MS = 600;
let state = {};
let opened = null; // the episode or question in the panel
let openedAt = 0;
let drawn = null; // the address that the page shows

function go(next, inPlace = false) {
  visit(addressOf(next), inPlace);
}

// An entry in the history remembers how many entries back the grid that it lies over is.
function visit(address, inPlace) {
  const staysOpen = /[?&](episode|question)=/.test(address);
  const isSameGrid = state.part === "episodes" && addressOf(filtersOf(readAddress(address))) === shown.key;
  const before = state.episode || state.question ? history.state?.overGrid : 0;
  const overGrid = staysOpen && isSameGrid && Number.isInteger(before) ? before + !inPlace : null;
  if (address !== location.hash) history[inPlace ? "replaceState" : "pushState"]({ overGrid }, "", address);
  render();
}

// Closing goes back to the grid's own entry, so reading episodes leaves nothing for Back to undo.
function closePanel() {
  const overGrid = history.state?.overGrid;
  go(filtersOf(state), true);
  if (overGrid) history.go(-overGrid);
}

function render() {
  if (drawn === location.hash) return;
  drawn = location.hash;
  state = readAddress();
  if (!byId(`part-${state.part}`)) state = { part: parts[0].dataset.name };
  for (const part of parts) part.classList.toggle("away", part.dataset.name !== state.part);
  for (const link of all("nav a")) link.ariaCurrent = link.hash.split("?")[0] === `#${state.part}` ? "page" : null;
  if (state.part === "episodes") {
    showGrid(state);
    document.querySelector("nav [aria-current]").href = shown.key; // to come back to the same filters
  }
  if (state.part === "cost") document.querySelector("nav [aria-current]")?.setAttribute("href", addressOf(state));
  for (const show of readouts) show(state);
  if (panel) showPanel();
}

const handleOf = (item) => item?.square ?? item?.link;
const siblings = () => (opened?.question ? shown.episodes : shown.questions);

async function showPanel() {
  const [was, wasOpen, address] = [opened, !panel.hidden, drawn];
  const isOpen = Boolean(state.episode || state.question);
  opened = episodeById.get(state.episode) ?? questions.find((each) => each.name === state.question);
  handleOf(was)?.removeAttribute("aria-current");
  panel.hidden = !isOpen;
  document.body.classList.toggle("reading", isOpen);
  if (!isOpen) return wasOpen && state.part === "episodes" && focusInGrid(handleOf(was));

  handleOf(opened)?.setAttribute("aria-current", "true");
  const place = siblings().indexOf(opened);
  byId("place").value = place < 0 ? "" : `${place + 1} of ${siblings().length}`;
  byId("previous").ariaDisabled = place < 1;
  byId("next").ariaDisabled = place + 1 >= siblings().length;
  panel.ariaLabel = state.episode ? "Episode" : "Question";
  if (!wasOpen) openedAt = performance.now();
  const focused = byId("view").contains(document.activeElement) ? document.activeElement.id : null;
  if (!wasOpen || focused === "" || !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });

  let content = [make("p.notice", "This report does not have what that address names. It may be from another run.")];
  if (opened) {
    const details = await load(`question-${(opened.question ?? opened).number}`);
    if (address !== drawn) return; // the reader has moved on
    content = [...(opened.question ? episodeView : questionView)(opened, details, state)];
  }
  byId("view").replaceChildren(...content.filter(Boolean));
  if (opened !== was) panel.scrollTop = 0;
  if (focused) (byId(focused) ?? panel).focus({ preventScroll: true });
}

// Stepping between episodes adds no history entry, so Back always closes the panel.
function step(direction) {
  const next = siblings()[siblings().indexOf(opened) + direction];
  if (!next) return;
  go({ ...filtersOf(state), ...(next.question ? { episode: next.id } : { question: next.name }) }, true);
  handleOf(next).closest("tr").firstElementChild.scrollIntoView({ block: "nearest" });
}

function onClick(event) {
  // The second half of a double click lands on whatever the first half opened.
  if (event.detail > 1 && !panel?.hidden && performance.now() - openedAt < DOUBLE_CLICK_MS) {
    event.preventDefault();
    return event.stopPropagation();
  }
  const target = event.target.closest("a[href^='#'], button");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { table, figure } = target.dataset;
  if (table) saveTable(table);
  else if (figure) saveFigure(figure, target.closest("figure").querySelector("img"));
  else if (target.matches(".long > .more")) target.parentElement.classList.remove("long");
  else if (target.matches(".grid button")) go({ ...filtersOf(state), episode: target.value }, !panel.hidden);
  else if (target.id === "close") closePanel();
  else if (target.id === "next" || target.id === "previous") step(target.id === "next" ? 1 : -1);
  else if (target.hash) {
    event.preventDefault();
    const { part } = state;
    visit(target.hash, Boolean(target.closest(".grid")) && !panel.hidden);
    if (state.part !== part) scrollTo(0, 0);
  }
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || state.part !== "episodes") return;
  if (key === "Escape" && !panel.hidden) return closePanel();
  if (!key?.startsWith("Arrow") || target.matches("input, select")) return;
  if (panel.hidden) {
    const inGrid = target.matches(GRID_STOPS);
    focusInGrid(inGrid ? neighbourOf(target, key) : byId("grids").querySelector("[tabindex='0']"));
  } else if (key === "ArrowLeft" || key === "ArrowRight") {
    step(key === "ArrowLeft" ? -1 : 1);
  } else {
    return; // up and down scroll the panel
  }
  event.preventDefault();
}

document.addEventListener("click", onClick, true);
addEventListener("popstate", render);
addEventListener("hashchange", render);
if (panel) {
  fillFilters();
  document.addEventListener("keydown", onKey);
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("filters").oninput = ({ target: { name, value } }) =>
    go({ ...filtersOf(state), [name]: value }, name === "text" && Boolean(state.text));
  addEventListener("beforeprint", () => shown.key ?? showGrid(state));
}
render();
handleOf(opened)?.closest("tr")?.firstElementChild.scrollIntoView({ block: "center" });
