// The page of train and predict: its figures, the table of calls, and each sample's rules.
"use strict";

const ROWS_AT_ONCE = 200;
const FIRINGS = ["did not fire", "abstained", "fired"];
const byName = new Intl.Collator("en", { numeric: true }).compare;

const decoded = ({ texts, codes }) => Array.from(unpack(codes), (code) => texts[code]);

// Both round away from acceptance, so that a rejected sample never seems to have met its limit.
const confidenceText = (value) => (Math.floor(value * 1000) / 1000).toFixed(3);
function noveltyText(value) {
  if (Number.isNaN(value)) return "–";
  return value > 1000 ? ">1000" : (Math.ceil(value * 100) / 100).toFixed(2);
}

/** The table's columns. Those with `format` hold numbers; the others are searched. */
function callColumns(calls) {
  const best = decoded(calls.bestLabels);
  const statuses = decoded(calls.statuses);
  const trust = (_, row) => (statuses[row] === "accepted" ? "" : "doubted");
  const truth = calls.truth ? decoded(calls.truth) : [];
  const outcomes = truth.map((label, row) => label && (label === best[row] ? "right" : "wrong"));
  return [
    { title: "Sample", values: calls.samples },
    { title: "Status", values: statuses, style: (status) => `status ${status}` },
    { title: "Best label", values: best, style: trust },
    { title: "Confidence", values: unpack(calls.confidences), format: confidenceText, style: trust },
    { title: "Novelty", values: unpack(calls.novelty), format: noveltyText },
    { title: "Next best", values: decoded(calls.secondLabels), unsearched: true },
    { title: "True class", values: truth },
    { title: "Best label is", values: outcomes, style: (outcome) => outcome },
    { title: "Remark", values: decoded(calls.remarks), className: "text remark" },
  ].filter(({ values }) => values.some((value) => value !== ""));
}

const classOf = (column) => column.className ?? (column.format ? "" : "text");

function cell(column, row) {
  const value = column.values[row];
  const text = column.format?.(value) ?? value;
  const content = column.style ? element("span", { className: column.style(value, row) }, text) : text;
  return element("td", { className: classOf(column) }, content);
}

function comparison({ values, format }) {
  if (!format) return (a, b) => byName(values[a], values[b]);
  const keys = values.map((value) => (Number.isNaN(value) ? Infinity : value));
  return (a, b) => (keys[a] > keys[b]) - (keys[a] < keys[b]);
}

class CallsTable {
  constructor(calls, onChoose) {
    this.table = byId("calls");
    this.columns = callColumns(calls);
    this.order = [...calls.samples.keys()];
    this.onChoose = onChoose;
    this.table.classList.toggle("choosable", Boolean(onChoose));
    this.table.tHead.append(element("tr", {}, ...this.columns.map((each) => this.heading(each))));
    afterTyping(byId("search"), () => this.refresh());
    byId("more").addEventListener("click", () => this.showMore());
    this.refresh();
  }

  heading(column) {
    const button = element("button", { type: "button" }, column.title);
    const heading = element("th", { className: classOf(column) }, button);
    button.addEventListener("click", () => this.sort(column, heading));
    return heading;
  }

  sort(column, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const each of heading.parentElement.children) each.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = comparison(column);
    this.order.sort((a, b) => sign * compare(a, b) || a - b);
    this.refresh();
  }

  refresh() {
    const query = byId("search").value.trim().toLowerCase();
    const searched = this.columns.filter((column) => !column.format && !column.unsearched);
    const rowsWith = (test) =>
      this.order.filter((row) => searched.some(({ values }) => test(values[row].toLowerCase())));
    // A whole name wins, or a short label would match half the remarks.
    const whole = query ? rowsWith((text) => text === query) : [];
    this.matching = whole.length ? whole : rowsWith((text) => text.includes(query));
    this.table.tBodies[0].replaceChildren();
    this.showMore();
  }

  showMore() {
    const body = this.table.tBodies[0];
    const next = this.matching.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE);
    body.append(...next.map((row) => this.line(row)));
    const [shown, found, all] = [body.rows, this.matching, this.order].map(({ length }) => length);
    byId("more").hidden = shown === found;
    byId("matches").textContent =
      (found < all ? `${thousands(found)} of ` : "") +
      counted(all, "sample") +
      (shown < found ? `; the first ${thousands(shown)} shown` : "");
  }

  line(row) {
    const onclick = () => this.onChoose?.(row);
    return element("tr", { onclick }, ...this.columns.map((column) => cell(column, row)));
  }
}

/** Fills the menu of samples, and returns a function that shows a sample's rules. */
function setUpFirings(calls) {
  const { perWord } = calls.firings;
  const words = unpack(calls.firings.words);
  const [statuses, best] = [calls.statuses, calls.bestLabels].map(decoded);
  const cells = document.querySelectorAll(".firing");
  const menu = byId("sample");

  function show() {
    const row = menu.selectedIndex;
    byId("verdict").textContent = `${statuses[row]}, best label ${best[row]}`;
    cells.forEach((each, rule) => {
      const place = row * cells.length + rule;
      const digit = Math.floor(words[Math.floor(place / perWord)] / 3 ** (place % perWord)) % 3;
      each.textContent = FIRINGS[digit];
      each.classList.toggle("fired", FIRINGS[digit] === "fired");
    });
  }

  menu.append(...calls.samples.map((sample) => new Option(sample)));
  menu.addEventListener("change", show);
  show();
  return (row) => {
    menu.selectedIndex = row;
    show();
    byId("rule-card").scrollIntoView();
  };
}

if (pageData.calls) {
  new CallsTable(pageData.calls, pageData.calls.firings && setUpFirings(pageData.calls));
}
for (const [name, figure] of Object.entries(pageData.figures)) drawFigure(name, figure, name);
