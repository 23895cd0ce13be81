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
function readAddress() {
  const [part, query] = location.hash.slice(1).split("?");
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

// Budget curves, read at the reader's own price. The slider is on a log scale.
function setUpReadout(readout) {
  const curves = JSON.parse(readout.dataset.curves);
  const [budget, slider] = all("input", readout);
  const paid = curves.flatMap(([spends]) => spends).filter(Boolean).sort((a, b) => a - b);
  const [low, high] = [Math.log(paid[0] / 1.5), Math.log(paid.at(-1) * 1.5)];
  const show = () =>
    all("tr", readout).forEach((row, number) => {
      const [spends, attempts] = curves[number];
      const within = spends.filter((spend) => spend <= budget.valueAsNumber).length;
      row.querySelector("i").style.width = `${(100 * within) / attempts}%`;
      row.lastElementChild.textContent = budget.value ? `${within}/${attempts}` : "-";
    });
  budget.oninput = () => {
    slider.value = (Math.log(budget.valueAsNumber || Number.MIN_VALUE) - low) / (high - low);
    show();
  };
  slider.oninput = () => {
    budget.value = Number(Math.exp(low + slider.value * (high - low)).toPrecision(2));
    show();
  };
  budget.oninput();
}
