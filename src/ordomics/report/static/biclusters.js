// The biclusters that mining/payload.py packs, and their line charts on a page with a #scale menu.
"use strict";

const EXACT_ROLES = ["group", "group_mirrored", "rising", "mirrored"];
const GROUP_ROLES = ["group", "group_mirrored"];
const MIRRORED_ROLES = ["group_mirrored", "mirrored"];

function lookup(keys, values) {
  const table = new Map();
  unpack(keys).forEach((key, index) => table.set(key, values[index]));
  return table;
}

const [N_ROWS, N_COLUMNS] = pageData.shape;
const geneNames = lookup(pageData.genes.keys, pageData.genes.values);
const geneSymbols = lookup(pageData.symbols.keys, pageData.symbols.values);
const conditionNames = lookup(pageData.conditions.keys, pageData.conditions.values);
const cells = lookup(pageData.cells.keys, unpack(pageData.cells.values));
const biclusters = pageData.biclusters.map(readBicluster);

function readBicluster(entry, index) {
  const blocks = entry.blocks.map(({ role, rows, drawn }) => ({
    role,
    rows: unpack(rows),
    drawn: unpack(drawn),
  }));
  const size = (...roles) =>
    sum(blocks.filter(({ role }) => roles.includes(role)).map(({ rows }) => rows.length));
  return {
    ...entry,
    blocks,
    rank: index + 1,
    nGenes: size(...EXACT_ROLES),
    nMirrored: size(...MIRRORED_ROLES),
    nNear: size("near", "near_mirrored"),
    nConditions: entry.columns.length,
  };
}

/** The rows that have one of these roles, in the matrix's order. */
function rowsOf(bicluster, ...roles) {
  const blocks = bicluster.blocks.filter(({ role }) => roles.includes(role));
  return blocks.flatMap((block) => [...block.rows]).sort((a, b) => a - b);
}

const genesOf = (bicluster, ...roles) => rowsOf(bicluster, ...roles).map((row) => geneNames.get(row));

function geneTitle(row) {
  return geneSymbols.has(row) ? `${geneSymbols.get(row)} (${geneNames.get(row)})` : geneNames.get(row);
}

function viewOf({ columns, blocks, others }) {
  const gene = (row) => ({
    name: geneTitle(row),
    values: columns.map((column) => cells.get(row * N_COLUMNS + column)),
  });
  const section = (role, total, rows) => ({ role, total, genes: Array.from(rows, gene) });
  const members = blocks.map(({ role, rows, drawn }) => section(role, rows.length, drawn));
  return {
    conditions: columns.map((column) => conditionNames.get(column)),
    fileOrder: [...columns.keys()].sort((a, b) => columns[a] - columns[b]),
    members,
    others: section("other", N_ROWS - sum(members.map(({ total }) => total)), others),
  };
}

/** The width in which the names of conditions do not collide; a narrower screen scrolls. */
const minWidth = (view) => 13 * Math.min(view.conditions.length, LOOK.labels.maxColumns) + 80;

/** Where a few genes swing far more than the rest, the others would be drawn as flat lines. */
function clearestScale({ members }) {
  const swings = members
    .flatMap(({ genes }) => genes.map(({ values }) => values.filter(Number.isFinite)))
    .map((values) => [Math.min(...values), Math.max(...values)]);
  const whole = Math.max(...swings.map(([, top]) => top)) - Math.min(...swings.map(([low]) => low));
  const typical = swings.map(([low, top]) => top - low).sort((a, b) => a - b)[swings.length >> 1];
  return typical < whole / 5 ? "z" : "linear";
}

let scaleChosen = false;
byId("scale")?.addEventListener("change", () => (scaleChosen = true));

/** `id` is "file-order" or "rising-order". */
function drawLineChart(id, bicluster, view) {
  const menu = byId("scale");
  if (!scaleChosen) menu.value = clearestScale(view);
  const log = menu.querySelector("[value=log]");
  log.disabled = !fitsLogScale(view);
  if (log.disabled && log.selected) menu.value = "linear";
  byId(id).style.minWidth = `${minWidth(view)}px`;
  const panel = linePanel(view, { rising: id === "rising-order", scale: menu.value });
  drawFigure(id, panel, `bicluster-${bicluster.id}-${id}`);
}
