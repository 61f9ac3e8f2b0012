// The mining page: a table of biclusters to search and sort, and the chosen one in detail.
"use strict";

// ---- Search

/** A whole name wins over parts of names, so that ACT1 does not bring ACT10 with it. */
function search(query) {
  const wanted = query.toLowerCase();
  const exactly = holdersOf((name) => name.toLowerCase() === wanted);
  if (exactly.names.length) return exactly;
  return holdersOf((name) => name.toLowerCase().includes(wanted));
}

function holdersOf(matches) {
  const names = new Set();
  function finder(namesByPosition) {
    const hits = new Set();
    namesByPosition.forEach((name, position) => matches(name) && hits.add(position));
    return (positions) => {
      const held = hits.size ? positions.filter((position) => hits.has(position)) : [];
      held.forEach((position) => names.add(namesByPosition.get(position)));
      return held.length;
    };
  }
  const [idsIn, symbolsIn, conditionsIn] = [geneNames, geneSymbols, conditionNames].map(finder);
  const genesIn = (rows) => idsIn(rows) + symbolsIn(rows);
  const groupsIn = (groups) => groups.filter(({ name }) => matches(name) && names.add(name)).length;
  const found = biclusters.filter(
    ({ blocks, conditions, groups }) =>
      groupsIn(groups) + conditionsIn(conditions) + sum(blocks.map(({ rows }) => genesIn(rows))),
  );
  return { found, names: [...names] };
}

function searchReport(query, { found, names }) {
  const here = `${counted(biclusters.length, "bicluster")} on this page`;
  if (!query) return `${here}; click one.`;
  if (!found.length) return `“${query}” matches nothing in the ${here}.`;
  const more = names.length > 3 ? ` or ${counted(names.length - 3, "other name")}` : "";
  const verb = found.length === 1 ? "holds" : "hold";
  return `${thousands(found.length)} of the ${here} ${verb} ${names.slice(0, 3).join(" or ")}${more}.`;
}

// ---- The table

const COUNTS = ["nGenes", "nMirrored", "nConditions"];
const headers = [...document.querySelectorAll("#biclusters th")];
const state = { listed: biclusters, chosen: null, sortKey: headers[0]?.dataset.key, ascending: true };
const tableRows = new Map(biclusters.map((bicluster) => [bicluster, tableRow(bicluster)]));

function tableRow(bicluster) {
  const row = element("tr", { tabIndex: -1 }, ...headers.map((each) => tableCell(bicluster, each)));
  row.addEventListener("click", () => choose(bicluster));
  return row;
}

function tableCell(bicluster, { dataset: { key } }) {
  if (key === "order") return element("td", { className: "order" }, bicluster.order);
  if (key) return element("td", {}, COUNTS.includes(key) ? thousands(bicluster[key]) : bicluster[key]);
  const group = rowsOf(bicluster, ...GROUP_ROLES).map(geneTitle).join(", ");
  return element("td", { className: "group", title: group }, group);
}

function showTable() {
  const { sortKey, ascending } = state;
  const sign = ascending ? 1 : -1;
  state.listed = [...state.listed].sort((a, b) => sign * (a[sortKey] - b[sortKey]) || a.rank - b.rank);
  for (const header of headers) {
    header.ariaSort = header.dataset.key !== sortKey ? null : ascending ? "ascending" : "descending";
  }
  byId("biclusters").tBodies[0].replaceChildren(...state.listed.map((each) => tableRows.get(each)));
}

function sortBy(key) {
  const largestFirst = COUNTS.includes(key) || key === "stability";
  state.ascending = key === state.sortKey ? !state.ascending : !largestFirst;
  state.sortKey = key;
  showTable();
}

function applySearch() {
  const query = byId("search").value.trim();
  const result = query ? search(query) : { found: biclusters, names: [] };
  state.listed = result.found;
  byId("matches").textContent = searchReport(query, result);
  showTable();
  // Figures of a bicluster that the search has ruled out would pass for a match.
  byId("detail").hidden = !state.listed.length;
  if (state.listed.length && !state.listed.includes(state.chosen)) choose(state.listed[0]);
}

function stepThroughTable(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = step && state.listed[state.listed.indexOf(state.chosen) + step];
  if (!next) return;
  event.preventDefault();
  choose(next);
  tableRows.get(next).focus();
}

// ---- The chosen bicluster

function choose(bicluster) {
  if (state.chosen) Object.assign(tableRows.get(state.chosen), { ariaCurrent: null, tabIndex: -1 });
  Object.assign(tableRows.get(bicluster), { ariaCurrent: "true", tabIndex: 0 });
  state.chosen = bicluster;
  const view = viewOf(bicluster);
  byId("chosen").textContent = `Bicluster ${bicluster.id}${bicluster.order ? `: ${bicluster.order}` : ""}`;
  byId("facts").textContent = facts(bicluster);
  byId("core").textContent = coreNote(bicluster);
  byId("sampling").textContent = samplingNote(view, bicluster);
  byId("names").replaceChildren(...nameLists(bicluster));
  drawLines(bicluster, view);
  drawHeatMap(bicluster, view);
}

function facts({ nGenes, nMirrored, nConditions, groups, stability, log10p }) {
  const mirrored = nMirrored ? ` (${thousands(nMirrored)} of them mirrored)` : "";
  const width = groups.length
    ? `${counted(groups.length, "group")} of ${counted(nConditions, "sample")} in all`
    : counted(nConditions, "condition");
  const size = `${counted(nGenes, "gene")}${mirrored} in ${width}`;
  return `${size}; ${stability ? `stability ${stability}; ` : ""}log₁₀ p = ${log10p}`;
}

function coreNote({ nCoreGenes, core }) {
  if (!core.length) return "";
  return (
    `Its exact core is ${counted(nCoreGenes, "gene")} in ${counted(core.length, "condition")}, ` +
    "which are marked in black. There no value breaks the order; elsewhere it holds up to noise."
  );
}

function samplingNote({ members, conditions, nConditions }, bicluster) {
  const drawn = sum(members.map(({ genes }) => genes.length));
  const total = sum(members.map((section) => section.total));
  const notes = [
    drawn < total &&
      `The figures draw ${thousands(drawn)} of these ${thousands(total)} genes, ` +
        "picked at random.",
    conditions.length < nConditions &&
      `Of the ${thousands(nConditions)} conditions, ${thousands(conditions.length)} are drawn: ` +
        "the exact core, both ends of the order, and others picked at random.",
  ].filter(Boolean);
  const lists =
    bicluster.conditions.length < nConditions
      ? "Only those are listed below: biclusters.parquet has all, and scores.tsv their scores."
      : "The lists below are complete.";
  return notes.length ? `${notes.join(" ")} ${lists}` : "";
}

function nameLists(bicluster) {
  const members = rowsOf(bicluster, ...RISING_ROLES, ...MIRRORED_ROLES);
  const symbols = new Set(members.map((row) => geneSymbols.get(row)));
  const conditionsAt = (columns) => columns.map((column) => conditionNames.get(column));
  const lists = [
    ["genes", "Genes", members.map((row) => geneNames.get(row))],
    ["symbols", "Symbols", [...symbols].filter(Boolean)],
    ["group", "Group", genesOf(bicluster, ...GROUP_ROLES)],
    ["rising", "Rising genes", bicluster.nMirrored ? genesOf(bicluster, ...RISING_ROLES) : []],
    ["mirrored", "Mirrored genes", genesOf(bicluster, ...MIRRORED_ROLES)],
    ["conditions", "Conditions, rising", bicluster.order ? [] : conditionsAt(bicluster.conditions)],
    ["core-genes", "Core genes", genesOf(bicluster, ...CORE_ROLES)],
    ["core-conditions", "Core conditions", conditionsAt(bicluster.core)],
  ];
  return lists.filter(([, , names]) => names.length).map((list) => nameList(...list));
}

function nameList(key, title, names) {
  const id = `list-${key}`;
  const button = element("button", { type: "button" }, "Copy");
  button.dataset.copy = id;
  const caption = element("h3", {}, `${title} (${thousands(names.length)})`);
  const value = names.join("\n");
  return element(
    "div",
    {},
    element("div", { className: "bar" }, caption, button),
    element("textarea", { id, value, readOnly: true, rows: 7, wrap: "off", ariaLabel: title }),
  );
}

function drawLines(bicluster, view) {
  byId("charts").classList.toggle("narrow", view.conditions.length <= LOOK.lines.maxSideBySide);
  for (const id of ["file-order", "rising-order"].filter(byId)) drawLineChart(id, bicluster, view);
}

function drawHeatMap(bicluster, view) {
  const cellsWidth = Math.max(LOOK.heat.columnWidth * view.conditions.length, 360);
  Object.assign(byId("heat-map").style, {
    minWidth: `${Math.max(minWidth(view) + 60, 500)}px`,
    maxWidth: `${cellsWidth + 200}px`,
  });
  drawFigure("heat-map", heatPanel(view), `bicluster-${bicluster.id}-heat-map`);
}

// ---- Start

function startExplorer() {
  afterTyping(byId("search"), applySearch);
  for (const header of headers.filter((each) => each.querySelector("button"))) {
    header.addEventListener("click", () => sortBy(header.dataset.key));
  }
  byId("biclusters").addEventListener("keydown", stepThroughTable);
  byId("scale").addEventListener("change", () => drawLines(state.chosen, viewOf(state.chosen)));
  applySearch();
}

if (biclusters.length) startExplorer();
if (pageData.counts) drawFigure("counts", pageData.counts, "biclusters-by-size");
