// The contrasts of a page of groups: a volcano plot, and a table of genes to search and sort.
"use strict";

const changed = { contrast: null, key: "q", ascending: true };
const contrastRows = [...byId("changes").tBodies[0].rows];
const changedHeaders = [...byId("changed").tHead.rows[0].cells];

function showContrast(number) {
  changed.contrast = pageData.contrasts[number];
  contrastRows.forEach((row, at) => (row.ariaCurrent = at === number ? "true" : null));
  drawAtOwnWidth("volcano", changed.contrast.volcano, `volcano-${number + 1}`);
  showChanged();
}

/** The genes come by rising q. */
function showChanged() {
  const { contrast, key, ascending } = changed;
  const query = byId("gene-search").value.trim().toLowerCase();
  const genes = contrast.genes.filter(([id, symbol]) => `${id}\n${symbol}`.toLowerCase().includes(query));
  if (key === "change") genes.sort((a, b) => a[2] - b[2]);
  if (!ascending) genes.reverse();
  const shown = [true, genes.some((gene) => gene[1]), true, true, genes.some((gene) => gene[4])];
  changedHeaders.forEach((header, at) => {
    header.ariaSort = header.dataset.key !== key ? null : ascending ? "ascending" : "descending";
    header.hidden = !shown[at];
  });
  const rows = genes.map(([id, symbol, change, q, isOnOff]) => {
    const texts = [id, symbol, change.toFixed(2), q, isOnOff ? (change > 0 ? "on" : "off") : ""];
    return element("tr", {}, ...texts.map((text, at) => element("td", { hidden: !shown[at] }, text)));
  });
  byId("changed").tBodies[0].replaceChildren(...rows);
  const isCut = contrast.genes.length < contrast.nFound;
  byId("n-changed").textContent =
    `${query ? `${thousands(genes.length)} of ` : ""}${counted(contrast.genes.length, "gene")}` +
    (isCut ? `: of the ${thousands(contrast.nFound)} that differ, those with the smallest q or largest change.` : " that differ.");
}

contrastRows.forEach((row, number) => row.addEventListener("click", () => showContrast(number)));
for (const header of changedHeaders.filter(({ dataset }) => dataset.key)) {
  header.addEventListener("click", () => {
    const { key } = header.dataset;
    Object.assign(changed, { key, ascending: key === changed.key ? !changed.ascending : key === "q" });
    showChanged();
  });
}
afterTyping(byId("gene-search"), showChanged);
// The contrast in which most genes differ is the most telling.
const sizes = pageData.contrasts.map(({ nFound }) => nFound);
showContrast(sizes.indexOf(Math.max(...sizes)));
