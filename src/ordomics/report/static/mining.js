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
    const rank = bicluster.genes
      ? ` By its fit it ranks ${thousands(bicluster.genes.indexOf(row) + 1)} of ${thousands(bicluster.nGenes)}.`
      : "";
    const own = figuresOf(bicluster);
    const figures = [
      own && (unpack(own.rows).includes(row) || bytesOf(own, row)) && "the heat map",
      drawn.includes(row) && "the lines",
    ].filter(Boolean);
    const place = figures.length
      ? `It is marked in ${figures.join(" and ")}.`
      : "It is in the lists below, but the page has no room to draw it.";
    return `${geneTitle(row)} is ${way}${fit}${core}.${rank} ${place}`;
  });
  if (rows.length > MAX_MARKED) notes.push(`The search matches ${counted(rows.length - MAX_MARKED, "other gene")} here.`);
  return notes.join("\n");
}

// ---- The table

const COUNTS = ["nGenes", "nMirrored", "nConditions"];
const headers = [...document.querySelectorAll("#biclusters th")];
const withId = new Map(biclusters.map((each) => [each.id, each]));
const main = biclusters.filter(({ kind }) => kind !== "outlier");
const state = {
  found: main,
  listed: [],
  chosen: null,
  query: "",
  foundRows: new Set(),
  unfolded: new Set(),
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
  if (key === "order") return element("td", { className: "order branch" }, bicluster.order);
  if (key === "proven") return element("td", {}, bicluster.proven ? "yes" : "no");
  if (key === "variance") return element("td", {}, bicluster.varianceText);
  if (key === "name") {
    const { name, kind } = bicluster;
    const tags = kind && kind !== "module" ? [" ", element("span", { className: `tag ${kind}` }, kind)] : [];
    return element("td", { className: "name branch" }, element("b", {}, name), ...tags);
  }
  if (key === "story") return element("td", { className: "story" }, bicluster.brief);
  if (key) return element("td", { className: key }, COUNTS.includes(key) ? thousands(bicluster[key]) : bicluster[key]);
  const group = rowsOf(bicluster, ...GROUP_ROLES).map(geneTitle).join(", ");
  return element("td", { className: "group", title: group }, group);
}

/** A large parent must not push the other main findings out of sight, so lesser children are folded. */
const MAX_RANK_UNFOLDED = 30;
const childrenOf = Map.groupBy(main, ({ parent }) => (main.includes(withId.get(parent)) ? parent : null));
const bestRank = ({ id, rank }) => Math.min(rank, ...(childrenOf.get(id) ?? []).map(bestRank));
const isLesser = (bicluster) => bestRank(bicluster) > MAX_RANK_UNFOLDED;

/** The lines under a parent. A branch stands where its most important bicluster would. */
function branches(parent = null, depth = 0) {
  return (childrenOf.get(parent) ?? [])
    .filter((each) => !depth || state.unfolded.has(parent) || !isLesser(each))
    .sort((a, b) => bestRank(a) - bestRank(b))
    .flatMap((each) => [[each, depth], ...branches(each.id, depth + 1)]);
}

function foldButton({ id }) {
  const nLesser = (childrenOf.get(id) ?? []).filter(isLesser).length;
  if (!nLesser) return [];
  const isOpen = state.unfolded.has(id);
  const text = isOpen ? "fewer" : `+${nLesser} inside`;
  const button = element("button", { type: "button", className: "fold", ariaExpanded: String(isOpen) }, text);
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    state.unfolded[isOpen ? "delete" : "add"](id);
    showTable();
    tableRows.get(withId.get(id)).querySelector(".fold").focus();
  });
  return [button];
}

/** The table is a tree until it is searched or sorted. */
function showTable() {
  const { sortKey, ascending } = state;
  const sign = ascending ? 1 : -1;
  const isTree = !state.query && sortKey === headers[0].dataset.key && ascending;
  const lines = isTree
    ? branches()
    : state.found.toSorted((a, b) => sign * (a[sortKey] - b[sortKey]) || a.rank - b.rank).map((each) => [each, 0]);
  state.listed = lines.map(([bicluster]) => bicluster);
  for (const header of headers) {
    header.ariaSort = header.dataset.key !== sortKey ? null : ascending ? "ascending" : "descending";
  }
  const rows = lines.map(([bicluster, depth]) => {
    const row = tableRows.get(bicluster);
    row.style.setProperty("--depth", depth);
    row.classList.toggle("child", depth > 0);
    row.querySelector(".fold")?.remove();
    if (isTree) row.querySelector(".story, .order")?.append(...foldButton(bicluster));
    return row;
  });
  byId("biclusters").tBodies[0].replaceChildren(...rows);
}

function sortBy(key) {
  const largestFirst = [...COUNTS, "stability", "variance"].includes(key);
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
  const result = query ? search(query) : { found: main, rows: [] };
  // A page that shrank would scroll the search box away.
  byId("explorer").style.minHeight = query ? `${byId("explorer").offsetHeight}px` : "";
  Object.assign(state, { query, found: result.found });
  if (!query) unfoldTo(state.chosen);
  state.foundRows = new Set(result.rows);
  byId("matches").textContent = searchReport(query, result);
  showTable();
  // Figures of a bicluster that the search has ruled out would pass for a match.
  byId("detail").hidden = Boolean(query) && !state.listed.length;
  if (!query || state.listed.includes(state.chosen)) show(state.chosen);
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

function choose(bicluster) {
  history.replaceState(null, "", `#bicluster-${bicluster.id}`);
  show(bicluster);
}

/** This goes to a bicluster from outside the table, even if a search has left it out. */
function goTo(id) {
  const bicluster = withId.get(id);
  if (!bicluster) {
    if (id) byId("matches").textContent = `The address names bicluster ${id}, which is not on this page.`;
    return false;
  }
  if (state.query && !state.listed.includes(bicluster)) {
    byId("search").value = "";
    applySearch();
  }
  unfoldTo(bicluster);
  showTable();
  choose(bicluster);
  tableRows.get(bicluster).scrollIntoView({ block: "nearest" });
  byId("explorer").scrollIntoView();
  return true;
}

function unfoldTo(bicluster) {
  for (let each = bicluster; each; each = withId.get(each.parent)) {
    if (each.parent && isLesser(each)) state.unfolded.add(each.parent);
  }
}

const titleOf = ({ id, order, name }) => `Bicluster ${id}${order || name ? `: ${order || name}` : ""}`;

function foundIn({ blocks }) {
  return blocks.flatMap(({ rows }) => [...rows].filter((row) => state.foundRows.has(row)));
}

function show(bicluster) {
  if (state.chosen) Object.assign(tableRows.get(state.chosen), { ariaCurrent: null, tabIndex: -1 });
  Object.assign(tableRows.get(bicluster), { ariaCurrent: "true", tabIndex: 0 });
  state.chosen = bicluster;
  offerLink(`#bicluster-${bicluster.id}`);
  const view = viewOf(bicluster);
  byId("chosen").textContent = titleOf(bicluster);
  byId("facts").textContent = facts(bicluster);
  byId("parent").replaceChildren(...parentNote(bicluster));
  for (const note of document.querySelectorAll("[data-kind]")) note.hidden = note.dataset.kind !== bicluster.kind;
  byId("where").textContent = bicluster.order ? "" : (bicluster.where ?? "");
  byId("follows").textContent = pageData.follows[bicluster.id] ?? "";
  byId("found").textContent = foundNote(bicluster, foundIn(bicluster));
  byId("core").textContent = coreNote(bicluster);
  byId("sampling").textContent = samplingNote(view, bicluster);
  byId("names").replaceChildren(...nameLists(bicluster));
  drawLines(bicluster, view);
  drawHeatMap(bicluster);
  drawBoxPlot(bicluster);
  for (const id of ["survival", "network"]) {
    const packed = figuresOf(bicluster)?.[id];
    drawAtOwnWidth(id, packed && figureOf(packed), `bicluster-${bicluster.id}-${id}`);
  }
}

function parentNote({ parent, order }) {
  if (!withId.has(parent)) return [];
  const link = element("a", { href: `#bicluster-${parent}` }, titleOf(withId.get(parent)));
  return [order ? "It refines " : "Most of its genes are also in ", link, "."];
}

function facts({ nGenes, nMirrored, nConditions, groups, stability, log10p, varianceText }) {
  const mirrored = nMirrored ? ` (${thousands(nMirrored)} of them mirrored)` : "";
  const width = groups.length
    ? `${counted(groups.length, "group")} of ${counted(nConditions, "sample")} in all`
    : counted(nConditions, "condition");
  const size = `${counted(nGenes, "gene")}${mirrored} in ${width}`;
  const share = varianceText ? `explains ${varianceText} of the variance; ` : "";
  return `${size}; ${share}${stability ? `stability ${stability}; ` : ""}log₁₀ p = ${log10p}`;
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
      ? "Only those are listed below: biclusters.parquet has all, and eigengenes.tsv their levels."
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
    ["on", "On", bicluster.drawn.length === N_COLUMNS ? conditionsAt(bicluster.on) : []],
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
    element("textarea", { id, value, className: "on-screen", readOnly: true, rows: 7, wrap: "off", ariaLabel: title }),
    element("p", { className: "on-paper" }, names.join(", ")),
  );
}

function drawLines(bicluster, view) {
  byId("charts").classList.toggle("narrow", view.conditions.length <= LOOK.lines.maxSideBySide);
  const marked = foundIn(bicluster).slice(0, MAX_MARKED);
  for (const id of ["file-order", "rising-order"].filter(byId)) drawLineChart(id, bicluster, view, marked);
}

// ---- The figures that Python defines

const figuresOf = ({ rank }) => pageData.figures[rank - 1];
const readProfiles = ({ rows, z }) => ({ rows: unpack(rows), bytes: atob(z) });
const sharedProfiles = readProfiles(pageData.profiles);

/** A gene's cells as a heat map sorts them, if the page has them. Pooled ones suit only that map. */
function bytesOf({ order, others }, row) {
  const { rows, bytes } = others ? readProfiles(others) : sharedProfiles;
  const [at, width] = [rows.indexOf(row), bytes.length / rows.length];
  if (at < 0) return null;
  const columns = order ? unpack(order) : Array(width).keys();
  return Array.from(columns, (column) => bytes.charCodeAt(at * width + column));
}

const shadeOf = (byte, { zmin, zmax }) => (byte === 255 ? null : zmin + ((zmax - zmin) * byte) / 254);

/** The inverse of `_packed` in packing.py. */
function figureOf({ traces, layout: [keys, ...values] }) {
  const part = (number) => JSON.parse(pageData.parts[number]);
  const data = traces.map(([shared, { z, ...lists }]) => {
    const trace = part(shared);
    for (const [key, number] of Object.entries(lists)) trace[key] = part(number);
    if (!z) return trace;
    const shades = Array.from(atob(z), (character) => shadeOf(character.charCodeAt(0), trace));
    const width = shades.length / (trace.y.length - 1);
    return { ...trace, z: trace.y.slice(1).map((_, row) => shades.slice(row * width, (row + 1) * width)) };
  });
  return { data, layout: Object.fromEntries(part(keys).map((key, at) => [key, part(values[at])])) };
}

/** The genes in the rows `marked` are outlined, and first added if the figure lacks them. */
function heatMapOf(packed, marked = []) {
  const figure = figureOf(packed.heatMap);
  const rows = [...unpack(packed.rows)];
  const added = marked.filter((row) => !rows.includes(row) && bytesOf(packed, row));
  if (added.length) addGenes(figure, added);
  rows.push(...added);
  const order = packed.order && [...unpack(packed.order)];
  const names = order?.map((column) => `<br>${plotlyText(pageData.samples[column])}`);
  for (const trace of figure.data.filter(({ meta }) => meta)) {
    const own = rows.splice(0, trace.meta.length);
    trace.z ??= own.map((row) => bytesOf(packed, row).map((byte) => shadeOf(byte, trace)));
    trace.text = trace.meta.map((gene) => trace.z[0].map((_, at) => gene + (names?.[at] ?? "")));
    own.forEach((row, at) => {
      if (!marked.includes(row)) return;
      const [y0, y1] = trace.y.slice(at);
      figure.layout.shapes.push({ type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, line: { width: 2 } });
    });
  }
  return figure;
}

/** The new rows go below the others, and copy their look. The y axis counts pixels from the top. */
function addGenes({ data, layout }, rows) {
  const like = data.findLast(({ meta }) => meta);
  const [height, bottom] = [like.y[1] - like.y[0], like.y.at(-1)];
  const y = [0, ...rows].map((_, at) => bottom + (2 + at) * height);
  data.push({ ...like, y, z: null, meta: rows.map((row) => plotlyText(geneTitle(row))), showscale: false });
  layout.annotations.push({ ...layout.annotations[0], text: "Members that you searched for", y: y[0] });
  layout.yaxis.tickvals.push(...rows.map((_, at) => y[at] + height / 2));
  layout.yaxis.ticktext.push(...rows.map((row) => plotlyText(geneSymbols.get(row) ?? geneNames.get(row))));
  layout.yaxis.range[0] = y.at(-1);
  layout.height += y.at(-1) - bottom;
}

/** These figures are as wide as their labels and titles need. A narrower frame scales them. */
function drawAtOwnWidth(id, figure, fileName) {
  byId(id).closest("figure").hidden = !figure;
  if (!figure) return;
  byId(id).style.width = `${figure.layout.width}px`;
  drawFigure(id, figure, fileName);
}

function drawHeatMap(bicluster) {
  const own = figuresOf(bicluster);
  byId("no-heat-map").hidden = Boolean(own);
  const figure = own && heatMapOf(own, foundIn(bicluster).slice(0, MAX_MARKED));
  drawAtOwnWidth("heat-map", figure, `bicluster-${bicluster.id}-heat-map`);
}

function drawBoxPlot(bicluster, trait) {
  const plots = new Map(figuresOf(bicluster)?.boxPlots);
  if (trait === undefined) {
    byId("trait").replaceChildren(...[...plots.keys()].map((heading) => new Option(heading, heading)));
    byId("trait").parentElement.hidden = plots.size < 2;
  }
  const packed = plots.get(byId("trait").value);
  drawAtOwnWidth("box-plot", packed && figureOf(packed), `bicluster-${bicluster.id}-box-plot`);
}

function drawTraits() {
  drawAtOwnWidth("trait-map", pageData.traits, "traits");
  byId("trait-map").on("plotly_click", ({ points: [{ data, x }] }) => goTo(data.meta[x]));
}

function drawForest() {
  drawAtOwnWidth("forest", pageData.forest, "survival");
  byId("forest").on("plotly_click", ({ points: [{ data, y }] }) => goTo(data.meta[y]));
}

function drawFrontier() {
  drawFigure("frontier", pageData.frontier, "frontier");
  byId("frontier").on("plotly_click", ({ points: [{ x }] }) => {
    const [best] = biclusters.filter((each) => each.nConditions === x).sort((a, b) => b.nGenes - a.nGenes);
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
  byId("trait").addEventListener("change", ({ target }) => drawBoxPlot(state.chosen, target.value));
  // A link to the bicluster that the address already names changes no hash.
  document.addEventListener("click", (event) => {
    const id = addressed(event.target.closest("a")?.hash);
    if (!id) return;
    event.preventDefault();
    goTo(id);
  });
  addEventListener("hashchange", () => goTo(addressed(location.hash)));
  byId("matches").textContent = searchReport("", {});
  showTable();
  if (goTo(addressed(location.hash))) return;
  show(withId.get(pageData.opening) ?? state.listed[0] ?? biclusters[0]);
  // Only the list scrolls to its line, so that the page still opens at its top.
  const [row, box] = [tableRows.get(state.chosen), byId("biclusters").parentElement];
  box.scrollTop = row.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

if (pageData.frontier) drawFrontier();
if (pageData.traits) drawTraits();
if (pageData.forest) drawForest();
if (biclusters.length) startExplorer();
if (pageData.counts) drawFigure("counts", pageData.counts, "biclusters-by-size");
