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

// The buttons are listed because Plotly's own choice includes one that uploads the chart.
const PLOT_CONFIG = {
  displaylogo: false,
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

function drawFigure(id, figure, fileName) {
  const plot = byId(id);
  plot.dataset.fileName = fileName;
  // Plotly writes into what it is given, and figures share their styles.
  const { data, layout } = structuredClone(figure);
  Plotly.react(plot, data, { ...layout, width: plot.clientWidth }, PLOT_CONFIG);
  widthWatcher.observe(plot);
}

function saveSvg(plot) {
  const { width, height } = plot.layout;
  return Plotly.downloadImage(plot, { format: "svg", filename: plot.dataset.fileName, width, height });
}

async function copyText(source, button) {
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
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
