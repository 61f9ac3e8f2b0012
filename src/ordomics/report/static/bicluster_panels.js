// A bicluster's line charts: bicluster_panels.py, function for function.
// That file gives the reasons, and its LOOK the colours, sizes and labels.
"use strict";

const LOOK = pageData.look;

const memberValues = (view) =>
  view.members.flatMap((section) => section.genes.flatMap((gene) => gene.values));

const fitsLogScale = (view) => !memberValues(view).some((value) => value <= 0);

function linePanel(view, { rising, scale }) {
  if (view.groups.length) return groupPanel(view, scale);
  const order = rising ? [...view.conditions.keys()] : view.fileOrder;
  const conditions = order.map((step) => view.conditions[step]);
  const genes = view.members.flatMap((section) => section.genes.map((gene) => [section, gene]));
  const traces = genes.flatMap(([section, gene], index) => {
    const heights = heightsOf(view, gene, scale);
    return withMark(view, gene, {
      ...LOOK.lines.trace,
      ...lineStyle(view, section, gene, index),
      y: order.map((step) => (Number.isFinite(heights[step]) ? heights[step] : null)),
      text: hovers(gene.name, conditions, order.map((step) => gene.values[step])),
    });
  });
  traces.sort((a, b) => a.line.width - b.line.width);
  const nGaps = memberValues(view).filter((value) => !Number.isFinite(value)).length;
  let title = rising ? LOOK.labels.risingOrder : LOOK.labels.fileOrder;
  if (conditions.length < view.nConditions) {
    title += `<br>Sample of ${thousands(conditions.length)} from ${thousands(view.nConditions)} conditions`;
  }
  if (nGaps) title += `<br>Not drawn: ${counted(nGaps, "missing or infinite value")}`;
  const named = sampleAxis(conditions, [...order.keys()].sort((a, b) => order[a] - order[b]));
  const layout = layoutOf(view, scale, named, title);
  layout.shapes = named.shapes.concat(
    [["on", view.on, 1], ["core", view.core, LOOK.lines.coreMarkHeight]]
      .filter(([, steps]) => steps.length)
      .map(([kind, steps, height]) => marks(kind, steps.map((step) => order.indexOf(step)), height)),
  );
  return { data: traces, layout };
}

function groupPanel(view, scale) {
  const names = view.groups.map(({ name }) => name);
  const starts = view.groups.map((_, place) => sum(view.groups.slice(0, place).map(({ size }) => size)));
  const places = view.groups.flatMap(({ size }, place) =>
    Array.from(
      { length: size },
      (_, replicate) => place + LOOK.lines.replicateSpread * ((replicate + 0.5) / size - 0.5),
    ),
  );
  const genes = view.members.flatMap((section) => section.genes.map((gene) => [section, gene]));
  const [lines, points] = [[], []];
  genes.forEach(([section, gene], index) => {
    const heights = heightsOf(view, gene, scale);
    const line = {
      ...LOOK.lines.trace,
      ...lineStyle(view, section, gene, index),
      mode: "lines",
      y: starts.map((start, place) => meanOf(heights.slice(start, starts[place + 1]))),
      text: names.map((name) => `${plotlyText(gene.name)}<br>${plotlyText(name)}`),
    };
    lines.push(...withMark(view, gene, line));
    points.push({
      ...LOOK.lines.replicates,
      x: places,
      y: heights.map((height) => (Number.isFinite(height) ? height : null)),
      text: hovers(gene.name, columnLabels(view), gene.values),
      marker: { color: line.line.color, size: LOOK.lines.replicateSize },
      opacity: line.opacity,
      legendgroup: line.legendgroup,
      showlegend: false,
    });
  });
  const layout = layoutOf(view, scale, sampleAxis(names, null), LOOK.labels.groups);
  lines.sort((a, b) => a.line.width - b.line.width);
  return { data: [...lines, ...points], layout };
}

function meanOf(values) {
  const finite = values.filter(Number.isFinite);
  return finite.length ? sum(finite) / finite.length : null;
}

function columnLabels(view) {
  const groups = view.groups.flatMap(({ name, size }) => Array(size).fill(`${name}: `));
  return view.conditions.map((name, step) => (groups[step] ?? "") + name);
}

function marks(kind, places, height) {
  const path = places.map((x) => `M${x - 0.5},0H${x + 0.5}V${height}H${x - 0.5}Z`).join("");
  return { ...LOOK[`${kind}Marks`], path, showlegend: true, name: LOOK.labels[kind] };
}

function withMark(view, gene, line) {
  if (!view.marked.includes(gene.name)) return [line];
  const name = plotlyText(gene.name);
  if (line.name.startsWith(name)) return [{ ...line, line: { ...line.line, width: LOOK.lines.markedWidth } }];
  return [line, { ...line, ...LOOK.lines.marked, name, legendgroup: name, showlegend: true }];
}

function heightsOf({ logUnit }, { values }, scale) {
  if (scale !== "z") return values;
  return zScores(logUnit ? values.map((value) => Math.asinh(value / logUnit)) : values);
}

function valueAxis({ logUnit }, scale) {
  return { ...LOOK.scales[scale], ...(scale === "z" && logUnit && { title: { text: LOOK.labels.logged } }) };
}

function lineStyle(view, section, gene, index) {
  const role = LOOK.roles[section.role];
  const few =
    sum(view.members.map((each) => each.total)) <= LOOK.palette.length &&
    view.members.every((each) => each.genes.length === each.total);
  const pen = few || role.weight > 1 ? LOOK.lines.few : LOOK.lines.many;
  const marked =
    (few && gene.values.length <= LOOK.lines.maxMarked) || !gene.values.every(Number.isFinite);
  return {
    mode: marked ? "lines+markers" : "lines",
    name: few ? plotlyText(gene.name) + role.tag : heading(view, section),
    legendgroup: few ? String(index) : section.role,
    showlegend: few || gene === section.genes[0],
    opacity: pen.opacity,
    legendrank: index,
    line: {
      color: few ? LOOK.palette[index] : role.colour,
      width: pen.width * role.weight,
    },
  };
}

function zScores(values) {
  const finite = values.filter(Number.isFinite);
  if (new Set(finite).size < 2) return values.map((value) => (Number.isFinite(value) ? 0 : value));
  const unit = finite.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const mean = sum(finite.map((value) => value / unit)) / finite.length;
  const squares = sum(finite.map((value) => (value / unit - mean) ** 2));
  const spread = Math.sqrt(squares / (finite.length - 1));
  return values.map((value) => (value / unit - mean) / spread);
}

function heading(view, section) {
  let size = counted(section.total, "gene");
  if (section.genes.length < section.total) {
    size = `sample of ${thousands(section.genes.length)} from ${size}`;
  }
  let title = LOOK.roles[section.role].label;
  if (["rising", "mirrored"].includes(section.role) && view.members[0].role.startsWith("group")) {
    title += ", not in group";
  }
  return `${title}: ${size}`;
}

function hovers(gene, conditions, values) {
  const name = plotlyText(gene);
  return values.map((value, step) => `${name}<br>${plotlyText(conditions[step])}<br>${exact(value)}`);
}

const exact = (value) => (Number.isNaN(value) ? "missing" : String(value));

function layoutOf(view, scale, named, title) {
  const text = title + named.note;
  const below = named.height + LOOK.titleLine * (text.split("<br>").length - 1);
  return {
    template: LOOK.template,
    width: Math.max(named.width, ...text.split("<br>").map(textWidth)) + LOOK.frameWidth,
    height: LOOK.lines.height + below + LOOK.frameHeight,
    showlegend: true,
    legend: LOOK.lines.legend,
    xaxis: { ...named.axis, title: { text } },
    yaxis: valueAxis(view, scale),
  };
}

// ---- sample_axis.py

const NAMING = LOOK.naming;

function sampleAxis(names, rising) {
  const { nEnds, leaderHeight: drop } = NAMING;
  const isCrowded = rising && names.length > NAMING.maxNamed;
  const named = isCrowded ? [...rising.slice(0, nEnds), ...rising.slice(-nEnds)].sort((a, b) => a - b) : [...names.keys()];
  const longest = Math.max(0, ...named.map((at) => textWidth(names[at])));
  const isLevel = (longest + 6) * names.length <= NAMING.levelWidth;
  const isSlanted = names.length <= NAMING.maxSlanted && longest <= NAMING.maxSlantedRoom;
  const nSlots = isCrowded ? NAMING.nSlots : names.length;
  const size = nSlots <= NAMING.maxInLargeType ? 11 : 9;
  const places = isCrowded ? spread(named, names.length) : named;
  const axis = {
    range: [-0.5, names.length - 0.5],
    tickvals: places,
    ticktext: named.map((at) => plotlyText(names[at])),
    tickangle: isLevel ? 0 : isSlanted ? -45 : -90,
    tickfont: { size },
  };
  const [width, height] = [nSlots * size, isLevel ? 0 : Math.floor((longest * size) / 11)];
  if (!isCrowded) return { axis, shapes: [], note: "", width, height };
  const path = named.map((at, rank) => `M${at},0V-4L${places[rank].toFixed(2)},${4 - drop}V${-drop}`).join("");
  Object.assign(axis, { ticks: "", ticklabelstandoff: drop });
  const note = `<br>The ${nEnds} lowest and the ${nEnds} highest are named`;
  return { axis, shapes: [{ ...NAMING.leaders, path }], note, width, height: height + drop };
}

function spread(columns, nColumns) {
  const step = nColumns / NAMING.nSlots;
  const bare = columns.map((column, rank) => column - step * rank);
  const [low, high] = [step / 2 - 0.5, nColumns - 0.5 - step * (columns.length - 0.5)];
  return bare.map((_, rank) => {
    const middle = (Math.max(...bare.slice(0, rank + 1)) + Math.min(...bare.slice(rank))) / 2;
    return Math.trunc(100 * (Math.min(Math.max(middle, low), high) + step * rank)) / 100;
  });
}
