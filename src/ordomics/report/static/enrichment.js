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

const state = { chosen: null, matches: null, rows: new Map(), sorting: null };

// ---- Search

/** Case and punctuation do not count, so that "heat shock" finds HEAT_SHOCK. */
const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();

const hasId = (entry, word) => [`${entry.id}`, `b${entry.id}`].includes(word);

/** A whole gene name or id wins over parts of names, so that ACT1 does not bring ACT10 with it. */
function matcher(word, isAlone) {
  const exactly = (name) => plain(name) === word;
  const partly = (name) => plain(name).includes(word);
  const genesNamed = (test) => hitGenes.map(({ id, symbol }) => test(id) || test(symbol));
  const isGene = genesNamed(exactly).includes(true);
  const isId = isAlone && entries.some((entry) => hasId(entry, word));
  const genes = genesNamed(isGene || isId ? exactly : partly);
  const test = isAlone && (isGene || isId) ? exactly : partly;
  const named = new Set(terms.filter(({ id, name }) => test(id) || test(name)));
  return {
    entry: (entry) => hasId(entry, word) || test(listName(entry) ?? ""),
    finding: (finding) => named.has(finding.term) || finding.genes.some((gene) => genes[gene]),
  };
}

/** The findings that match, or null if some word is nowhere in the entry. */
function searchEntry(entry, words) {
  const findings = entry.lists.flatMap((list) => list.findings);
  const sought = words.filter((word) => !word.entry(entry));
  if (!words.length || !sought.every((word) => findings.some(word.finding))) return null;
  const withAll = findings.filter((each) => sought.every((word) => word.finding(each)));
  // Two genes of one bicluster need not share a term.
  return withAll.length ? withAll : findings.filter((each) => sought.some((word) => word.finding(each)));
}

const matching = ({ findings }) => findings.filter((each) => state.matches?.has(each) ?? true);

function applySearch() {
  const query = byId("search").value.trim();
  const typed = query.replace(/^(bicluster|list)\s+(?=\d)/i, "").split(/[\s,;]+/).map(plain).filter(Boolean);
  const words = typed.map((word) => matcher(word, typed.length === 1));
  const results = entries.map((entry) => searchEntry(entry, words));
  state.matches = query ? new Set(results.flat()) : null;
  const found = entries.filter((_, index) => !query || results[index]);
  const here = `${counted(entries.length, NOUN)} on this page`;
  byId("matches").textContent = query
    ? `“${query}” is among the ids, terms or hits of ${thousands(found.length)} of the ${here}.`
    : `${here}; click one.`;
  state.rows = new Map(found.map((entry) => [entry, entryRow(entry)]));
  byId("biclusters").tBodies[0].replaceChildren(...state.rows.values());
  // Figures of a bicluster that the search has ruled out would pass for a match.
  byId("detail").hidden = !found.length;
  const first = found.find((entry) => query || entry.bestTerm) ?? found[0];
  if (first) (query ? choose : show)(found.includes(state.chosen) ? state.chosen : first);
}

// ---- The table of biclusters

const cell = (className, ...children) => element("td", { className }, ...children);

function entryRow(entry) {
  const best = DIRECTIONS.flatMap((direction) => {
    const list = entry.lists.find((each) => each.direction === direction);
    const finding = list?.findings[0];
    const weak = finding?.weak ? "weak" : "";
    return [cell(`name ${weak}`, finding?.term.name ?? "none"), cell(weak, finding?.q ?? "")];
  });
  const count = (size) => thousands(sum(entry.lists.map(size)));
  const matched = state.matches ? `${count((list) => matching(list).length)} of ` : "";
  const button = element("button", { type: "button" }, listName(entry) ?? String(entry.id));
  const nTerms = cell("", matched + count(({ total }) => total));
  return element("tr", { onclick: () => choose(entry) }, cell("", button), nTerms, ...best);
}

// ---- The chosen bicluster

const hashOf = ({ id }) => `#${NOUN}-${id}`;

function choose(entry) {
  history.replaceState(null, "", hashOf(entry));
  show(entry);
}

/** This goes to an entry from outside the table, even if a search has left it out. */
function goTo(id) {
  const entry = entries.find((each) => each.id === id);
  if (entry) {
    state.chosen = entry;
    byId("search").value = "";
    history.replaceState(null, "", hashOf(entry));
    applySearch();
    state.rows.get(entry).scrollIntoView({ block: "nearest" });
    byId("detail").scrollIntoView();
  } else if (id) byId("matches").textContent = `This page does not have ${NOUN} ${id}.`;
}

function show(entry) {
  state.chosen = entry;
  offerLink(hashOf(entry));
  state.rows.forEach((row, each) => (row.ariaCurrent = each === entry ? "true" : null));
  const named = NOUN === "bicluster" && entry.bestTerm ? `: ${entry.bestTerm}` : "";
  byId("chosen").textContent = listName(entry) ?? `${pageData.noun} ${entry.id}${named}`;
  showTerms();
  byId("dots").closest("figure").hidden = !entry.dots;
  if (pageData.biclusters) drawLines();
  if (entry.dots) drawPanel("dots", entry.dots, `${NOUN}-${entry.id}-terms`);
}

function showTerms() {
  byId("terms").replaceChildren(...DIRECTIONS.flatMap((each) => termSection(state.chosen, each)));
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
  const bar = element("div", { className: "bar" }, element("h3", {}, title));
  const section = element("section", { id: `terms-${direction}` }, bar);
  section.append(element("p", { className: "hint" }, list ? listNote(list) : "None reported."));
  if (list && matching(list).length) {
    const onclick = ({ target }) => copyTerms(list, target);
    bar.append(element("button", { type: "button", className: "copy", onclick }, "Copy"));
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

const numberOf = (text) => Number(text.replace("<", ""));
const byNumber = (key) => (a, b) => key(a) - key(b);

// Each column's comparison, and the direction in which a first click sorts it.
const COLUMNS = {
  Term: [(a, b) => a.term.name.localeCompare(b.term.name), 1],
  "Hits in list": [byNumber(({ hits }) => hits), -1],
  "In background": [byNumber(({ termSize }) => termSize), 1],
  Fold: [byNumber(({ fold }) => numberOf(fold)), -1],
  p: [byNumber(({ p }) => numberOf(p)), 1],
  q: [byNumber(({ q }) => numberOf(q)), 1],
};

function sorted(findings) {
  if (!state.sorting) return findings;
  const { title, sign } = state.sorting;
  return findings.toSorted((a, b) => sign * COLUMNS[title][0](a, b));
}

function sortingHeading(title, column, direction) {
  const sign = state.sorting?.title === title ? state.sorting.sign : 0;
  const onclick = () => {
    state.sorting = { title, sign: -sign || COLUMNS[title][1] };
    showTerms();
    byId(`terms-${direction}`).querySelectorAll("th button")[column].focus();
  };
  const ariaSort = ["descending", null, "ascending"][sign + 1];
  const button = element("button", { type: "button", onclick }, title);
  return element("th", { scope: "col", className: column ? "" : "name", ariaSort }, button);
}

/** The copy holds the folded terms too, with a cell for each number. */
function copyTerms(list, button) {
  const line = (...cells) => element("tr", {}, ...cells.map((text) => cell("", String(text))));
  const headings = "term name hits list_size term_size background_size fold p q genes".split(" ");
  const rows = sorted(matching(list)).map((each) => {
    const { term, hits, listSize, termSize, backgroundSize, fold, p, q } = each;
    return line(term.id, term.name, hits, listSize, termSize, backgroundSize, fold, p, q, hitNames(each));
  });
  byId("copied").replaceChildren(line(...headings), ...rows);
  copyText(byId("copied"), button);
}

function termTable(list) {
  const headings = Object.keys(COLUMNS).map((title, column) => sortingHeading(title, column, list.direction));
  headings.push(element("th", { scope: "col" }, "Genes"));
  // A search lists its matches flat: folded, they would be out of sight.
  const foldedUnder = Map.groupBy(sorted(matching(list)), ({ leader }) =>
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

function hitNames({ genes }) {
  const named = ({ id, symbol }) => (symbol ? `${symbol} (${id})` : id);
  return genes.map((gene) => named(hitGenes[gene])).join(", ");
}

function hitsRow(finding, kind) {
  return element("tr", { className: `hits ${kind}` }, element("td", { colSpan: 7 }, hitNames(finding)));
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
  byId("overview").on("plotly_click", ({ points: [{ customdata: id }] }) => goTo(id));
}

if (pageData.overview) drawOverview();
if (entries.length) {
  afterTyping(byId("search"), applySearch);
  byId("scale")?.addEventListener("change", drawLines);
  addEventListener("hashchange", () => goTo(addressed(location.hash)));
  applySearch();
  goTo(addressed(location.hash));
}
