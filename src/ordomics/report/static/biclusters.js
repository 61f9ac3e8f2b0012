// The biclusters that mining.py packs, and their line charts on a page with a #scale menu.
"use strict";

const RISING_ROLES = ["group", "rising", "core", "near"];
const MIRRORED_ROLES = ["group_mirrored", "mirrored", "core_mirrored", "near_mirrored"];
const GROUP_ROLES = ["group", "group_mirrored"];
const CORE_ROLES = ["core", "core_mirrored"];

function lookup(keys, values) {
  const table = new Map();
  unpack(keys).forEach((key, index) => table.set(key, values[index]));
  return table;
}

const N_COLUMNS = pageData.shape[1];
const geneNames = lookup(pageData.genes.keys, pageData.genes.values);
const geneSymbols = lookup(pageData.symbols.keys, pageData.symbols.values);
const conditionNames = lookup(pageData.conditions.keys, pageData.conditions.values);
const biclusters = pageData.biclusters.map(readBicluster);
const cells = readCells(unpack(pageData.cells));

/** An exact bicluster has all its conditions drawn, and its genes in the matrix's order. */
function readBicluster(entry, index) {
  const blocks = entry.blocks.map(({ role, rows, drawn }) => ({
    role,
    rows: unpack(rows),
    drawn: unpack(drawn),
  }));
  const size = (...roles) =>
    sum(blocks.filter(({ role }) => roles.includes(role)).map(({ rows }) => rows.length));
  const conditions = [...unpack(entry.conditions)];
  return {
    ...entry,
    blocks,
    genes: entry.genes && [...unpack(entry.genes)],
    conditions,
    drawn: entry.drawn ? [...unpack(entry.drawn)] : conditions,
    core: entry.core ? [...unpack(entry.core)] : [],
    on: entry.on ? [...unpack(entry.on)] : [],
    marked: entry.marked ?? [],
    groups: entry.groups ?? [],
    rank: index + 1,
    nGenes: size(...RISING_ROLES, ...MIRRORED_ROLES),
    nMirrored: size(...MIRRORED_ROLES),
    nCoreGenes: size(...CORE_ROLES),
  };
}

/** The values come in the order in which the biclusters first draw their cells. */
function readCells(values) {
  const table = new Map();
  for (const { blocks, drawn } of biclusters) {
    for (const row of blocks.flatMap((block) => [...block.drawn])) {
      for (const column of drawn) {
        const key = row * N_COLUMNS + column;
        if (!table.has(key)) table.set(key, values[table.size]);
      }
    }
  }
  return table;
}

/** The rows that have one of these roles, in the order of the bicluster's genes. */
function rowsOf({ blocks, genes }, ...roles) {
  const rows = blocks.filter(({ role }) => roles.includes(role)).flatMap((block) => [...block.rows]);
  if (!genes) return rows.sort((a, b) => a - b);
  const wanted = new Set(rows);
  return genes.filter((row) => wanted.has(row));
}

const genesOf = (bicluster, ...roles) => rowsOf(bicluster, ...roles).map((row) => geneNames.get(row));

function geneTitle(row) {
  return geneSymbols.has(row) ? `${geneSymbols.get(row)} (${geneNames.get(row)})` : geneNames.get(row);
}

function viewOf({ drawn: columns, nConditions, core, blocks, groups, on, marked, logUnit }) {
  const gene = (row) => ({
    name: geneTitle(row),
    values: columns.map((column) => cells.get(row * N_COLUMNS + column)),
  });
  const section = (role, total, rows) => ({ role, total, genes: Array.from(rows, gene) });
  const members = blocks.map(({ role, rows, drawn }) => section(role, rows.length, drawn));
  return {
    conditions: columns.map((column) => conditionNames.get(column)),
    nConditions,
    core: core.map((column) => columns.indexOf(column)),
    fileOrder: [...columns.keys()].sort((a, b) => columns[a] - columns[b]),
    members,
    groups,
    on: on.map((column) => columns.indexOf(column)),
    marked: marked.map(geneTitle),
    logUnit,
  };
}

/**
 * Noisy genes show their common course only on one scale. Exact ones need it where a few swing far
 * more than the rest, which would be drawn as flat lines.
 */
function clearestScale({ members, core, groups, logUnit }) {
  if (core.length || groups.length || logUnit) return "z";
  const swings = members
    .flatMap(({ genes }) => genes.map(({ values }) => values.filter(Number.isFinite)))
    .map((values) => [Math.min(...values), Math.max(...values)]);
  const whole = Math.max(...swings.map(([, top]) => top)) - Math.min(...swings.map(([low]) => low));
  const typical = swings.map(([low, top]) => top - low).sort((a, b) => a - b)[swings.length >> 1];
  return typical < whole / 5 ? "z" : "linear";
}

let scaleChosen = false;
byId("scale")?.addEventListener("change", () => (scaleChosen = true));

/** `id` is "file-order" or "rising-order". The genes in the rows `marked` are drawn in bold. */
function drawLineChart(id, bicluster, view, marked = []) {
  const menu = byId("scale");
  if (!scaleChosen) menu.value = clearestScale(view);
  const log = menu.querySelector("[value=log]");
  log.disabled = !fitsLogScale(view);
  if (log.disabled && log.selected) menu.value = "linear";
  const bold = { ...view, marked: [...view.marked, ...marked.map(geneTitle)] };
  const panel = linePanel(bold, { rising: id === "rising-order", scale: menu.value });
  byId(id).style.minWidth = `${panel.layout.width}px`;
  drawFigure(id, panel, `bicluster-${bicluster.id}-${id}`);
}
