// The enrichment page: biclusters or gene lists to search, and the terms of the chosen one.
"use strict";

const NOUN = pageData.noun.toLowerCase();
const DIRECTIONS = NOUN === "bicluster" ? ["rising", "mirrored"] : ["rising"];

// ---- The data, as enrichment/page.py packs it

const terms = pageData.terms.map(([id, name, namespace]) => ({ id, name: name || id, namespace }));
const hitGenes = pageData.hitGenes.map(([id, symbol]) => ({ id, symbol }));
const entries = pageData.entries.map((entry) => ({
  ...entry,
  lists: entry.lists.map((list) => ({ ...list, findings: list.rows.map(readFinding) })),
}));

function readFinding(row) {
  const [term, leader, hits, listSize, termSize, backgroundSize, fold, p, q, weak, genes] = row;
  const sizes = { hits, listSize, termSize, backgroundSize };
  return { ...sizes, term: terms[term], leader, fold, p, q, weak, genes };
}

const listName = (entry) => pageData.listNames[entry.id - 1];

const state = { chosen: null, matches: null, rows: new Map() };

// ---- Search

/** A whole gene name wins over parts of names, so that ACT1 does not bring ACT10 with it. */
function matcher(query) {
  const wanted = query.toLowerCase();
  const exactly = (name) => name.toLowerCase() === wanted;
  const partly = (name) => name.toLowerCase().includes(wanted);
  const genesNamed = (test) => hitGenes.map(({ id, symbol }) => test(id) || test(symbol));
  const isGene = genesNamed(exactly).includes(true);
  const test = isGene ? exactly : partly;
  const genes = genesNamed(test);
  const named = new Set(terms.filter(({ id, name }) => test(id) || test(name)));
  return (finding) => named.has(finding.term) || finding.genes.some((gene) => genes[gene]);
}

const matching = ({ findings }) => (state.matches ? findings.filter(state.matches) : findings);

function applySearch() {
  const query = byId("search").value.trim();
  state.matches = query ? matcher(query) : null;
  const found = entries.filter(({ lists }) => !query || lists.some((list) => matching(list).length));
  const here = `${counted(entries.length, NOUN)} on this page`;
  byId("matches").textContent = query
    ? `“${query}” is among the terms or hits of ${thousands(found.length)} of the ${here}.`
    : `${here}; click one.`;
  state.rows = new Map(found.map((entry) => [entry, entryRow(entry)]));
  byId("biclusters").tBodies[0].replaceChildren(...state.rows.values());
  // Figures of a bicluster that the search has ruled out would pass for a match.
  byId("detail").hidden = !found.length;
  if (found.length) choose(found.includes(state.chosen) ? state.chosen : found[0]);
}

// ---- The table of biclusters

const cell = (className, ...children) => element("td", { className }, ...children);

function entryRow(entry) {
  const best = DIRECTIONS.flatMap((direction) => {
    const list = entry.lists.find((each) => each.direction === direction);
    const finding = list && matching(list)[0];
    const weak = finding?.weak ? "weak" : "";
    return [cell(`name ${weak}`, finding?.term.name ?? "none"), cell(weak, finding?.q ?? "")];
  });
  const count = (list) => (state.matches ? matching(list).length : list.total);
  const button = element("button", { type: "button" }, listName(entry) ?? String(entry.id));
  const nTerms = cell("", thousands(sum(entry.lists.map(count))));
  return element("tr", { onclick: () => choose(entry) }, cell("", button), nTerms, ...best);
}

// ---- The chosen bicluster

function choose(entry) {
  state.chosen = entry;
  state.rows.forEach((row, each) => (row.ariaCurrent = each === entry ? "true" : null));
  byId("chosen").textContent = listName(entry) ?? `${pageData.noun} ${entry.id}`;
  byId("terms").replaceChildren(...DIRECTIONS.flatMap((each) => termSection(entry, each)));
  byId("dots").closest("figure").hidden = !entry.dots;
  if (pageData.biclusters) drawLines();
  if (entry.dots) drawPanel("dots", entry.dots, `${NOUN}-${entry.id}-terms`);
}

function drawLines() {
  const bicluster = biclusters.find(({ id }) => id === state.chosen.id);
  byId("rising-order").closest("figure").hidden = !bicluster;
  byId("no-chart").hidden = Boolean(bicluster);
  if (bicluster) drawLineChart("rising-order", bicluster, viewOf(bicluster));
}

function drawPanel(id, { data, layout }, fileName) {
  drawFigure(id, { data, layout: { ...layout, template: pageData.look.template } }, fileName);
}

function termSection(entry, direction) {
  const title = NOUN === "bicluster" ? `Terms of the ${direction} genes` : "Terms";
  const list = entry.lists.find((each) => each.direction === direction);
  if (!list && direction === "mirrored") return [];
  const section = element("section", { id: `terms-${direction}` }, element("h3", {}, title));
  section.append(element("p", { className: "hint" }, list ? listNote(list) : "None reported."));
  if (list && matching(list).length) {
    section.append(element("div", { className: "scroller" }, termTable(list)));
  }
  return [section];
}

function listNote(list) {
  const { total, findings } = list;
  const tested = `${counted(findings[0].listSize, "gene")} tested; ${counted(total, "term")}.`;
  const cut = findings.length < total ? ` Listed here: ${thousands(findings.length)} of the best.` : "";
  return tested + cut + (state.matches ? ` Matching: ${thousands(matching(list).length)}.` : "");
}

function termTable(list) {
  const headings = ["Term", "Hits in list", "In background", "Fold", "p", "q", "Genes"].map(
    (text, column) => element("th", { scope: "col", className: column ? "" : "name" }, text),
  );
  // A search lists its matches flat: folded, they would be out of sight.
  const foldedUnder = Map.groupBy(matching(list), ({ leader }) =>
    state.matches || leader === null ? null : list.findings[leader],
  );
  const groups = foldedUnder.get(null).map((each) => termGroup(each, foldedUnder.get(each) ?? []));
  return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), ...groups);
}

function termGroup(leader, folded) {
  const row = termRow(leader, "");
  const group = element("tbody", {}, row);
  if (folded.length) {
    const unfold = () => group.append(...folded.map((each) => termRow(each, "folded")));
    const fold = () => group.querySelectorAll(".folded").forEach((each) => each.remove());
    row.cells[0].append(toggle(`${thousands(folded.length)} similar`, unfold, fold));
  }
  return group;
}

function termRow(finding, kind) {
  const { term, hits, listSize, termSize, backgroundSize } = finding;
  const share = (part, whole) => `${thousands(part)} of ${thousands(whole)}`;
  const numbers = [share(hits, listSize), share(termSize, backgroundSize), finding.fold, finding.p, finding.q];
  const origin = `${term.id === term.name ? "" : term.id} ${term.namespace}`;
  const showHits = () => row.after(hitsRow(finding, kind));
  const row = element(
    "tr",
    { className: `${kind} ${finding.weak ? "weak" : ""}` },
    cell("name", term.name, element("small", {}, origin)),
    ...numbers.map((text) => cell("", text)),
    cell("", toggle("Genes", showHits, () => row.nextSibling.remove())),
  );
  return row;
}

function hitsRow({ genes }, kind) {
  const names = genes.map((gene) => hitGenes[gene]).map(({ id, symbol }) => (symbol ? `${symbol} (${id})` : id));
  return element("tr", { className: `hits ${kind}` }, element("td", { colSpan: 7 }, names.join(", ")));
}

function toggle(text, open, close) {
  const button = element("button", { type: "button", ariaExpanded: "false" }, text);
  button.addEventListener("click", () => {
    const opening = button.ariaExpanded === "false";
    button.ariaExpanded = String(opening);
    (opening ? open : close)();
  });
  return button;
}

// ---- Start

function drawOverview() {
  byId("overview").style.width = `${pageData.overview.layout.width}px`;
  drawPanel("overview", pageData.overview, "terms-overview");
  byId("overview").on("plotly_click", ({ points: [{ customdata: id }] }) => {
    const entry = entries.find((each) => each.id === id);
    if (!entry) return;
    state.chosen = entry;
    byId("search").value = "";
    applySearch();
    byId("detail").scrollIntoView();
  });
}

if (entries.length) {
  afterTyping(byId("search"), applySearch);
  byId("scale")?.addEventListener("change", drawLines);
  applySearch();
}
if (pageData.overview) drawOverview();
