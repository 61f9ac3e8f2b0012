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

/** The twin of `short_labels` in style.py: long names lose their middle, but stay distinct. */
function shortLabels(names, longest) {
  const shortened = (name, length) => {
    const letters = [...name];
    if (letters.length <= length) return name;
    return [...letters.slice(0, (length - 1) >> 1), "…", ...letters.slice(-(length >> 1))].join("");
  };
  const lengths = new Map(names.map((name) => [name, longest]));
  for (;;) {
    const sharing = Map.groupBy(lengths.keys(), (name) => shortened(name, lengths.get(name)));
    const merged = [...sharing.values()].filter((group) => group.length > 1).flat();
    if (!merged.length) return names.map((name) => shortened(name, lengths.get(name)));
    for (const name of merged) lengths.set(name, lengths.get(name) + 4);
  }
}

// The buttons are listed because Plotly's own choice includes one that uploads the chart.
const PLOT_CONFIG = {
  displaylogo: false,
  doubleClick: "reset",
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
  showTips: false,
};

const widthWatcher = new ResizeObserver((changes) => {
  for (const { target: plot } of changes) {
    if (plot.clientWidth && plot.clientWidth !== plot.layout.width) {
      Plotly.relayout(plot, { width: plot.clientWidth });
    }
  }
});

/** This replaces the figure whole, so add any `plot.on` handlers after each call. */
function drawFigure(id, figure, fileName) {
  const plot = byId(id);
  plot.dataset.fileName = fileName;
  // Plotly writes into what it is given, and figures share their styles.
  const { data, layout } = structuredClone(figure);
  // Plotly.react would keep the first figure's ranges as those that "Reset axes" goes back to.
  Plotly.newPlot(plot, data, { ...layout, width: plot.clientWidth }, PLOT_CONFIG);
  widthWatcher.observe(plot);
}

// Plotly would take a swipe for a zoom. A tap still reaches it, as a click.
document.addEventListener(
  "touchstart",
  (event) => event.target.closest(".plot") && event.stopPropagation(),
  { capture: true, passive: true },
);

// A figure is not redrawn for paper, so page.css scales it to fit.
const PAPER_WIDTH = 640;
addEventListener("beforeprint", () => {
  for (const { style, layout } of document.querySelectorAll(".js-plotly-plot")) {
    style.setProperty("--drawn-width", `${layout.width}px`);
    style.setProperty("--paper-zoom", Math.min(1, PAPER_WIDTH / layout.width));
  }
});

function saveSvg(plot) {
  const { width, height } = plot.layout;
  return Plotly.downloadImage(plot, { format: "svg", filename: plot.dataset.fileName, width, height });
}

/** A table is copied as tab-separated lines, which a spreadsheet takes as cells. */
function textOf(source) {
  if (source.tagName !== "TABLE") return source.value ?? source.textContent;
  // A spreadsheet would run a name that starts like a formula.
  const text = (cell) => cell.textContent.trim().replace(/\s+/g, " ").replace(/^[=+@"]|^-(?![\d.]+$)/, "'$&");
  return Array.from(source.rows, (row) => Array.from(row.cells, text).join("\t")).join("\n");
}

async function copyText(source, button) {
  try {
    await navigator.clipboard.writeText(textOf(source));
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from some pages; the user can still copy a selection.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    button.textContent = "Selected: copy by keyboard";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  const { save, copy } = target.dataset;
  if (save) saveSvg(byId(save));
  if (copy) copyText(byId(copy), target);
});
