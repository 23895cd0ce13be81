// Text from records, models and servers enters the page as text nodes only. Keep scripts ASCII.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// make("p.note", { title: "..." }, "text", child). The attributes may be left out.
function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) element.setAttribute(key, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

// Read back the JSON, plain or gzipped, that embedding.py put in a script element.
async function load(id) {
  const { type, textContent } = byId(id);
  if (type === "application/json") return JSON.parse(textContent);
  const bytes = Uint8Array.from(atob(textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// The address is the page's whole state: #part?name=value&...
function readAddress(address = location.hash) {
  const [part, query] = address.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), part };
}

function addressOf({ part, ...values }) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return `#${part}${query && "?"}${query}`;
}

function download(name, href) {
  make("a", { download: name, href }).click();
}

async function saveTable(name) {
  const file = new Blob([(await load("tables"))[name]]);
  download(name, URL.createObjectURL(file));
}

function saveFigure(name, image) {
  if (name.endsWith(".svg") || image.src.startsWith("data:image/png")) return download(name, image.src);
  const [width, height] = ["width", "height"].map((side) => 2.5 * image.getAttribute(side)); // 300 dpi
  const canvas = make("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  download(name, canvas.toDataURL());
}

// A sentence whose pieces are prose and code by turns.
const withCode = (pieces) => pieces.map((piece, at) => (at % 2 ? make("code", piece) : piece));

// Return the amount that a reader typed, or else why it is none. A comma may be a decimal point.
function readAmount(typed) {
  const text = typed.replace(/^\s*\$|\s*s?\s*$/g, "").trim();
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { problem: `That could be ${text.replace(",", "")} or ${Number(text.replace(",", "."))}. Write one of those.` };
  }
  if (/^(\d+[.,]?\d*|[.,]\d+)(e-?\d+)?$/.test(text)) return { amount: Number(text.replace(",", ".")) };
  return { problem: text && "Write the budget as a number, such as 0.25." };
}

// Budget curves, read at the reader's own price. The slider is on a log scale.
// Returns a function that shows the budget which the address has.
function setUpReadout(readout) {
  const curves = JSON.parse(readout.dataset.curves);
  const [budget, slider] = all("input", readout);
  const paid = curves.flatMap(([spends]) => spends).filter(Boolean).sort((a, b) => a - b);
  const [low, high] = [Math.log(paid[0] / 1.5), Math.log(paid.at(-1) * 1.5)];
  const show = () => {
    const { amount, problem } = readAmount(budget.value);
    readout.querySelector(".fault").textContent = problem ?? "";
    if (document.activeElement !== slider) slider.value = (Math.log(amount || Number.MIN_VALUE) - low) / (high - low);
    all("tbody tr", readout).forEach((row, number) => {
      const [spends, attempts] = curves[number];
      const within = spends.filter((spend) => spend <= amount).length;
      row.querySelector("i").style.width = `${(100 * within) / attempts}%`;
      row.lastElementChild.textContent = amount === undefined ? "-" : `${within}/${attempts}`;
    });
  };
  const keep = () => go({ ...state, [budget.name]: budget.value }, true);
  budget.oninput = () => {
    keep();
    show();
  };
  slider.onchange = keep; // once it is let go, since browsers limit how often the address may change
  slider.oninput = () => {
    budget.value = Number(Math.exp(low + slider.value * (high - low)).toPrecision(2));
    show();
  };
  return (values) => {
    const isEmptied = document.activeElement === budget && !budget.value;
    if (!isEmptied) budget.value = values[budget.name] ?? budget.defaultValue;
    show();
  };
}
