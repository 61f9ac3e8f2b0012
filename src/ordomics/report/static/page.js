// What every report needs: its data, safe text, figures that save as SVG, and copy buttons.
"use strict";

const byId = (id) => document.getElementById(id);
const pageData = JSON.parse(byId("data").textContent);

const thousands = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Strings among the children become text nodes, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function afterTyping(input, action) {
  let typing;
  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(action, 150);
  });
}

/** The inverse of `pack` in page.py. */
function unpack(packed) {
  const [code, base64] = packed.split(":");
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new { u2: Uint16Array, u4: Uint32Array, f8: Float64Array }[code](bytes.buffer);
}

/** The twin of `plotly_text` in style.py, which gives the reasons. */
function plotlyText(text) {
  return text
    .replace(/&(?=#?\w+;)/g, "&\u2060")
    .replace(/[\x00-\x1f]/g, " ")
    .replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The twin of `text_width` in style.py. */
function textWidth(text) {
  const [length, count] = [[...text].length, (pattern) => text.match(pattern)?.length ?? 0];
  const letters = length + 0.2 * count(/\p{Uppercase}/gu) + 0.5 * count(/[MWmw]/g) - 0.5 * count(/\./g);
  return Math.ceil(6.2 * letters) + 2 * (new TextEncoder().encode(text).length - length);
}

// The buttons are listed because Plotly's own choice includes one that uploads the chart.
const PLOT_CONFIG = {
  displaylogo: false,
  doubleClick: "reset",
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
  showTips: false,
};

// Smaller type cannot be read, so a figure that is wider still scrolls.
const MIN_SCALE = 0.4;

/** A figure takes the width that its style gives it, and is then scaled down into its frame. */
function fit(frame) {
  const plot = frame.firstElementChild;
  if (!plot.clientWidth || matchMedia("print").matches) return;
  const scale = Math.max(Math.min(frame.clientWidth / plot.clientWidth, 1), MIN_SCALE);
  plot.style.transform = scale < 1 ? `scale(${scale})` : "";
  plot.style.marginBottom = `${(scale - 1) * plot.layout.height}px`;
  frame.style.overflowX = scale === MIN_SCALE ? "auto" : "";
  if (plot.clientWidth !== plot.layout.width) Plotly.relayout(plot, { width: plot.clientWidth });
}

// A frame that changed its height while sizes are being reported would raise an error.
const frameWatcher = new ResizeObserver((changes) =>
  requestAnimationFrame(() => changes.forEach(({ target }) => fit(target))),
);

/** This replaces the figure whole, so add any `plot.on` handlers after each call. */
function drawFigure(id, figure, fileName) {
  const plot = byId(id);
  plot.dataset.fileName = fileName;
  // Plotly writes into what it is given, and figures share their styles.
  const { data, layout } = structuredClone(figure);
  // Plotly.react would keep the first figure's ranges as those that "Reset axes" goes back to.
  // Plotly measures some labels on the screen, so it must draw at full size.
  plot.style.transform = "";
  Plotly.newPlot(plot, data, { ...layout, width: plot.clientWidth }, PLOT_CONFIG);
  fit(plot.parentElement);
  frameWatcher.observe(plot.parentElement);
  plot.on("plotly_afterplot", () => loadPictures(plot));
  loadPictures(plot);
}

// Plotly would take a swipe for a zoom. A tap still reaches it, as a click.
document.addEventListener(
  "touchstart",
  (event) => event.target.closest(".plot") && event.stopPropagation(),
  { capture: true, passive: true },
);

// Printing does not wait for a picture to load, so those of the heat maps are kept ready.
const pictures = new WeakMap();
function loadPictures(plot) {
  for (const image of plot.querySelectorAll(HEAT_MAP_IMAGES)) pictures.set(image, pictureOf(image));
}

// Nothing is redrawn for paper, so page.css scales figures and tables to fit these pixels.
const PAPER = { width: 640, height: 780 };
addEventListener("beforeprint", () => {
  for (const { style, layout } of document.querySelectorAll(".js-plotly-plot")) {
    style.setProperty("--drawn-width", `${layout.width}px`);
    style.setProperty("--paper-zoom", Math.min(1, PAPER.width / layout.width, PAPER.height / layout.height));
  }
  for (const table of document.querySelectorAll("table")) {
    table.style.width = "min-content";
    table.style.setProperty("--paper-zoom", Math.min(0.85, PAPER.width / table.offsetWidth));
    table.style.width = "";
  }
  for (const image of document.querySelectorAll(HEAT_MAP_IMAGES)) {
    if (pictures.get(image)?.width) image.before(cellShapes(image, pictures.get(image)));
  }
});
addEventListener("afterprint", () => document.querySelectorAll(".hm > g").forEach((cells) => cells.remove()));

async function saveSvg(plot) {
  const { width, height } = plot.layout;
  const svg = await Plotly.toImage(plot, { format: "svg", width, height, imageDataOnly: true });
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  element("a", { href, download: `${plot.dataset.fileName}.svg` }).click();
}

/** An address such as #bicluster-7 names what a page shows, so that it can be sent to a colleague. */
const addressed = (hash) => Number(/^#(?:bicluster|list)-(\d+)$/.exec(hash)?.[1]);
const offerLink = (hash) => (byId("address").textContent = new URL(hash, location).href);

/** A table is copied as tab-separated lines, which a spreadsheet takes as cells. */
function textOf(source) {
  if (source.tagName !== "TABLE") return source.value ?? source.textContent;
  // A spreadsheet would run a name that starts like a formula.
  const text = (cell) => cell.textContent.trim().replace(/\s+/g, " ").replace(/^[=+@"]|^-(?![\d.]+$)/, "'$&");
  return Array.from(source.rows, (row) => Array.from(row.cells, text).join("\t")).join("\n");
}

async function copyText(source, button) {
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(textOf(source));
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from some pages; the user can still copy a selection.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    button.textContent = "Selected: copy by keyboard";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

document.addEventListener("click", ({ target }) => {
  const { save, copy } = target.dataset;
  if (save) saveSvg(byId(save));
  if (copy) copyText(byId(copy), target);
});
