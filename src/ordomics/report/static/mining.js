// The mining page: a table of biclusters to search and sort, and the chosen one in detail.
"use strict";

// ---- Search

/** Files spell one name as "Heat.Shock", "heat_shock" or "heat shock". */
const loosely = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();

/** A query is one name if it can be. Otherwise it is several, which a bicluster must all hold. */
function search(query) {
  const whole = searchFor(query);
  const words = query.split(/[\s,;]+/).filter(Boolean);
  if (whole.found.length || words.length < 2) return { ...whole, terms: [whole] };
  const terms = words.map(searchFor);
  const holding = (some) => biclusters.filter((each) => terms[some](({ found }) => found.includes(each)));
  const all = holding("every");
  return {
    found: all.length ? all : holding("some"),
    rows: terms.flatMap(({ rows }) => rows),
    terms,
    areApart: !all.length,
  };
}

/** A whole name wins over parts of names, so that ACT1 does not bring ACT10 with it. */
function searchFor(text) {
  const [exact, loose] = [text.toLowerCase(), loosely(text)];
  const id = Number(/^(?:b|bicluster ?)?(\d+)$/.exec(loose)?.[1]);
  const numbered = biclusters.filter((each) => each.id === id);
  const rules = [
    (name) => name.toLowerCase() === exact,
    (name) => loose && loosely(name) === loose,
    (name) => !numbered.length && loose && loosely(name).includes(loose),
  ];
  let holders;
  for (const rule of rules) if ((holders = holdersOf(rule)).names.length) break;
  const found = [...new Set([...numbered, ...holders.found])];
  const names = [...numbered.map(() => `the id ${id}`), ...holders.names];
  return { text, found, names, rows: holders.rows };
}

function holdersOf(matches) {
  const [names, rows] = [new Set(), new Set()];
  function finder(namesByPosition) {
    const hits = new Set();
    namesByPosition.forEach((name, position) => matches(name) && hits.add(position));
    return (positions) => {
      const held = hits.size ? positions.filter((position) => hits.has(position)) : [];
      held.forEach((position) => names.add(namesByPosition.get(position)));
      return [...held];
    };
  }
  const [idsIn, symbolsIn, conditionsIn] = [geneNames, geneSymbols, conditionNames].map(finder);
  const genesIn = (block) => [...idsIn(block.rows), ...symbolsIn(block.rows)].map((row) => rows.add(row));
  const groupsIn = (groups) => groups.filter(({ name }) => matches(name) && names.add(name));
  const found = biclusters.filter(
    ({ blocks, conditions, groups }) =>
      groupsIn(groups).length + conditionsIn(conditions).length + blocks.flatMap(genesIn).length,
  );
  return { found, names: [...names], rows: [...rows] };
}

function searchReport(query, { found, terms, areApart }) {
  const here = `${counted(biclusters.length, "bicluster")} on this page`;
  if (!query) return `${here}; click one.`;
  if (!found.length) return `“${query}” matches nothing in the ${here}.`;
  const told = ({ names }) =>
    names.slice(0, 3).join(" or ") + (names.length > 3 ? ` or ${counted(names.length - 3, "other name")}` : "");
  const held = terms.filter(({ names }) => names.length).map(told).join(areApart ? ", or " : ", and ");
  const absent = terms.filter(({ names }) => !names.length).map(({ text }) => `“${text}”`);
  let report = `${thousands(found.length)} of the ${here} ${found.length === 1 ? "holds" : "hold"} ${held}.`;
  if (absent.length) report += ` Nothing matches ${absent.join(" or ")}.`;
  else if (areApart) report += " None holds them all.";
  return report;
}

const MAX_MARKED = 8;

/** A mirrored gene's order reads backwards, so a search has to say which kind it found. */
function foundNote(bicluster, rows) {
  const notes = rows.slice(0, MAX_MARKED).map((row) => {
    const { role, drawn } = bicluster.blocks.find((block) => block.rows.includes(row));
    const way = MIRRORED_ROLES.includes(role)
      ? "mirrored: it falls along this bicluster's order"
      : "rising: it rises along this bicluster's order";
    const fit = role.startsWith("near") ? ", up to noise (a near member, outside the exact core)" : "";
    const core = CORE_ROLES.includes(role) ? ", and is in the exact core" : "";
    const heatMap = pageData.heatMaps[bicluster.rank - 1];
    const figures = [
      heatMap && unpack(heatMap.rows).includes(row) && "the heat map",
      drawn.includes(row) && "the lines",
    ].filter(Boolean);
    const place = figures.length
      ? `It is marked in ${figures.join(" and ")}.`
      : "It is in the lists below, but not among the genes drawn.";
    return `${geneTitle(row)} is ${way}${fit}${core}. ${place}`;
  });
  if (rows.length > MAX_MARKED) notes.push(`The search matches ${counted(rows.length - MAX_MARKED, "other gene")} here.`);
  return notes.join("\n");
}

// ---- The table

const COUNTS = ["nGenes", "nMirrored", "nConditions"];
const headers = [...document.querySelectorAll("#biclusters th")];
const state = {
  listed: biclusters,
  chosen: null,
  foundRows: new Set(),
  sortKey: headers[0]?.dataset.key,
  ascending: true,
};
const tableRows = new Map(biclusters.map((bicluster) => [bicluster, tableRow(bicluster)]));

function tableRow(bicluster) {
  const row = element("tr", { tabIndex: -1 }, ...headers.map((each) => tableCell(bicluster, each)));
  row.addEventListener("click", () => choose(bicluster));
  return row;
}

function tableCell(bicluster, { dataset: { key } }) {
  if (key === "order") return element("td", { className: "order" }, bicluster.order);
  if (key === "proven") return element("td", {}, bicluster.proven ? "yes" : "no");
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
  if (biclusters.length < pageData.nBiclusters) {
    byId("sorted").textContent =
      `This sorts only the best ${thousands(biclusters.length)} of ` +
      `${counted(pageData.nBiclusters, "bicluster")}. To sort them all, open biclusters.parquet.`;
  }
  showTable();
}

function applySearch() {
  const query = byId("search").value.trim();
  const result = query ? search(query) : { found: biclusters, rows: [] };
  // A page that shrank would scroll the search box away.
  byId("explorer").style.minHeight = query ? `${byId("explorer").offsetHeight}px` : "";
  state.listed = result.found;
  state.foundRows = new Set(result.rows);
  byId("matches").textContent = searchReport(query, result);
  showTable();
  // Figures of a bicluster that the search has ruled out would pass for a match.
  byId("detail").hidden = !state.listed.length;
  if (state.listed.includes(state.chosen)) show(state.chosen);
  else if (state.listed.length) choose(state.listed[0]);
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

/** The address names the bicluster, so that it can be sent to a colleague. */
function choose(bicluster) {
  history.replaceState(null, "", `#bicluster-${bicluster.id}`);
  show(bicluster);
}

/** This goes to a bicluster from outside the table, even if a search has left it out. */
function goTo(id) {
  const bicluster = biclusters.find((each) => each.id === id);
  if (!bicluster) {
    if (id) byId("matches").textContent = `The address names bicluster ${id}, which is not on this page.`;
    return false;
  }
  if (state.listed.includes(bicluster)) choose(bicluster);
  else {
    tableRows.get(state.chosen).ariaCurrent = null;
    state.chosen = bicluster;
    byId("search").value = "";
    applySearch();
    choose(bicluster);
  }
  tableRows.get(bicluster).scrollIntoView({ block: "nearest" });
  byId("explorer").scrollIntoView();
  return true;
}

const addressed = (hash) => Number(/^#bicluster-(\d+)$/.exec(hash)?.[1]);

function foundIn({ blocks }) {
  return blocks.flatMap(({ rows }) => [...rows].filter((row) => state.foundRows.has(row)));
}

function show(bicluster) {
  if (state.chosen) Object.assign(tableRows.get(state.chosen), { ariaCurrent: null, tabIndex: -1 });
  Object.assign(tableRows.get(bicluster), { ariaCurrent: "true", tabIndex: 0 });
  state.chosen = bicluster;
  const view = viewOf(bicluster);
  byId("chosen").textContent = `Bicluster ${bicluster.id}${bicluster.order ? `: ${bicluster.order}` : ""}`;
  byId("facts").textContent = facts(bicluster);
  byId("follows").textContent = pageData.follows[bicluster.id] ?? "";
  byId("found").textContent = foundNote(bicluster, foundIn(bicluster));
  byId("core").textContent = coreNote(bicluster);
  byId("sampling").textContent = samplingNote(view, bicluster);
  byId("names").replaceChildren(...nameLists(bicluster));
  drawLines(bicluster, view);
  drawHeatMap(bicluster);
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
      `The lines show ${thousands(drawn)} of these ${thousands(total)} genes, ` +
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
  const hasSymbols = members.some((row) => geneSymbols.has(row));
  const symbols = hasSymbols ? members.map((row) => geneSymbols.get(row) ?? geneNames.get(row)) : [];
  const conditionsAt = (columns) => columns.map((column) => conditionNames.get(column));
  const lists = [
    ["genes", "Genes", members.map((row) => geneNames.get(row))],
    ["symbols", "Symbols, or else ids", symbols],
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
  const marked = foundIn(bicluster).slice(0, MAX_MARKED);
  for (const id of ["file-order", "rising-order"].filter(byId)) drawLineChart(id, bicluster, view, marked);
}

/** The inverse of `_packed` in mining.py. heat_map.py defines the figure. */
function heatMapOf({ traces, layout, order }) {
  const part = (number) => JSON.parse(pageData.parts[number]);
  const names = order && Array.from(unpack(order), (column) => `<br>${plotlyText(pageData.samples[column])}`);
  const data = traces.map(([shared, own]) => {
    const trace = { ...part(shared), ...own };
    if (trace.type !== "heatmap") return { ...trace, y: [...unpack(own.y)] };
    const { zmin, zmax, meta } = trace;
    const shade = (byte) => (byte === 255 ? null : zmin + ((zmax - zmin) * byte) / 254);
    const shades = Array.from(atob(own.z), (character) => shade(character.charCodeAt(0)));
    const y = part(own.y);
    const width = shades.length / (y.length - 1);
    const z = y.slice(1).map((_, row) => shades.slice(row * width, (row + 1) * width));
    return { ...trace, y, z, text: meta?.map((gene) => z[0].map((_, at) => gene + (names?.[at] ?? ""))) };
  });
  return { data, layout: Object.fromEntries(Object.entries(layout).map(([key, at]) => [key, part(at)])) };
}

/** These figures are as wide as their labels need; a narrower screen scrolls. */
function drawAtOwnWidth(id, figure, fileName) {
  byId(id).style.width = `${figure.layout.width}px`;
  drawFigure(id, figure, fileName);
}

function drawHeatMap(bicluster) {
  const packed = pageData.heatMaps[bicluster.rank - 1];
  byId("heat-map").closest("figure").hidden = !packed;
  byId("no-heat-map").hidden = Boolean(packed);
  if (!packed) return;
  const figure = heatMapOf(packed);
  const edges = figure.data.flatMap(({ meta, y }) => meta?.map((_, row) => [y[row], y[row + 1]]) ?? []);
  const marked = foundIn(bicluster).slice(0, MAX_MARKED);
  unpack(packed.rows).forEach((row, at) => {
    if (!marked.includes(row)) return;
    const [y0, y1] = edges[at];
    figure.layout.shapes.push({ type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, line: { width: 2 } });
  });
  drawAtOwnWidth("heat-map", figure, `bicluster-${bicluster.id}-heat-map`);
}

function drawTraits() {
  drawAtOwnWidth("trait-map", pageData.traits, "traits");
  byId("trait-map").on("plotly_click", ({ points: [{ data, x }] }) => goTo(data.meta[x]));
  byId("followers").addEventListener("click", (event) => {
    if (!event.target.hash) return;
    event.preventDefault();
    goTo(addressed(event.target.hash));
  });
}

function drawFrontier() {
  drawFigure("frontier", pageData.frontier, "frontier");
  byId("frontier").on("plotly_click", ({ points: [{ x }] }) => {
    const [best] = biclusters.filter((each) => each.nConditions === x).sort((a, b) => a.id - b.id);
    if (best) goTo(best.id);
  });
}

// ---- Start

function startExplorer() {
  afterTyping(byId("search"), applySearch);
  for (const header of headers.filter((each) => each.querySelector("button"))) {
    header.addEventListener("click", () => sortBy(header.dataset.key));
  }
  byId("biclusters").addEventListener("keydown", stepThroughTable);
  byId("scale").addEventListener("change", () => drawLines(state.chosen, viewOf(state.chosen)));
  addEventListener("hashchange", () => goTo(addressed(location.hash)));
  byId("matches").textContent = searchReport("", {});
  showTable();
  if (!goTo(addressed(location.hash))) show(biclusters[0]);
}

if (pageData.frontier) drawFrontier();
if (pageData.traits) drawTraits();
if (biclusters.length) startExplorer();
if (pageData.counts) drawFigure("counts", pageData.counts, "biclusters-by-size");
