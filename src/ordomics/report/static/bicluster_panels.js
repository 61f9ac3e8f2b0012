// A bicluster's line charts and heat map: bicluster_panels.py, function for function.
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
  const traces = genes.map(([section, gene], index) => {
    const heights = scale === "z" ? zScores(gene.values) : gene.values;
    return {
      ...LOOK.lines.trace,
      ...lineStyle(view, section, gene, index),
      y: order.map((step) => (Number.isFinite(heights[step]) ? heights[step] : null)),
      text: hovers(gene.name, conditions, order.map((step) => gene.values[step])),
    };
  });
  traces.sort((a, b) => a.line.width - b.line.width);
  const nGaps = memberValues(view).filter((value) => !Number.isFinite(value)).length;
  let title = rising ? LOOK.labels.risingOrder : LOOK.labels.fileOrder;
  if (nGaps) title += `<br>Not drawn: ${counted(nGaps, "missing or infinite value")}`;
  const layout = {
    template: LOOK.template,
    height: LOOK.lines.height + labelRoom(conditions) + LOOK.frameHeight,
    showlegend: true,
    legend: LOOK.lines.legend,
    xaxis: conditionAxis(conditions, view.nConditions, title),
    yaxis: LOOK.scales[scale],
  };
  if (view.core.length) {
    const places = view.core.map((step) => order.indexOf(step));
    const marks = coreMarks(places, "y domain", 0, LOOK.lines.coreMarkHeight);
    layout.shapes = [{ ...marks, showlegend: true, name: LOOK.labels.core }];
  }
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
    const heights = scale === "z" ? zScores(gene.values) : gene.values;
    const line = {
      ...LOOK.lines.trace,
      ...lineStyle(view, section, gene, index),
      mode: "lines",
      y: starts.map((start, place) => meanOf(heights.slice(start, starts[place + 1]))),
      text: names.map((name) => `${plotlyText(gene.name)}<br>${plotlyText(name)}`),
    };
    lines.push(line);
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
  const layout = {
    template: LOOK.template,
    height: LOOK.lines.height + labelRoom(names) + LOOK.frameHeight,
    showlegend: true,
    legend: LOOK.lines.legend,
    xaxis: conditionAxis(names, names.length, LOOK.labels.groups),
    yaxis: LOOK.scales[scale],
  };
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

function coreMarks(places, yref, start, end) {
  const path = places.map((x) => `M${x - 0.5},${start}H${x + 0.5}V${end}H${x - 0.5}Z`).join("");
  return { ...LOOK.coreMarks, yref, path };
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
    name: few ? label(gene.name) + role.tag : heading(view, section),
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

function heatPanel(view) {
  const sections = [...view.members, view.others].filter((section) => section.genes.length);
  const nRows = sum(sections.map((section) => section.genes.length));
  const [traces, headings, backdrops, ticks, names] = [[], [], [], [], []];
  let bottom = 0;
  for (const section of sections) {
    const nNames = section.role.startsWith("group") ? section.genes.length : nRows;
    const named = nNames <= LOOK.labels.maxRows;
    const step = named ? LOOK.heat.namedRowHeight : LOOK.heat.unnamedRowHeight;
    const top = bottom + LOOK.heat.headingHeight;
    bottom = top + step * section.genes.length;
    const edges = [...section.genes.map((_, row) => top + step * row), bottom];
    traces.push({ ...heatTrace(view, section, edges), showscale: section === sections[0] });
    headings.push({ ...LOOK.heat.heading, y: top, text: heading(view, section) });
    backdrops.push({ ...LOOK.heat.backdrop, y0: top, y1: bottom });
    if (named) {
      ticks.push(...edges.slice(0, -1).map((edge) => edge + step / 2));
      names.push(...section.genes.map((gene) => label(gene.name)));
    }
  }
  if (view.core.length) {
    const top = bottom + LOOK.heat.headingHeight;
    bottom = top + LOOK.heat.coreMarkHeight;
    headings.push({ ...LOOK.heat.heading, y: top, text: LOOK.labels.core });
    backdrops.push(coreMarks(view.core, "y", top, bottom));
  }
  const title = view.groups.length ? LOOK.labels.samplesByGroup : LOOK.labels.risingOrder;
  const xaxis = conditionAxis(columnLabels(view), view.nConditions, title);
  const layout = {
    template: LOOK.template,
    height: bottom + labelRoom(columnLabels(view)) + LOOK.frameHeight,
    annotations: headings,
    shapes: backdrops,
    xaxis: { ...xaxis, showline: false },
    yaxis: { ...LOOK.heat.yaxis, range: [bottom, 0], tickvals: ticks, ticktext: names },
  };
  return { data: traces, layout };
}

function heatTrace(view, section, edges) {
  function shade(z) {
    if (Number.isNaN(z)) return null;
    return Number.isFinite(z) ? z : Math.sign(z) * LOOK.heat.trace.zmax;
  }
  const names = columnLabels(view);
  return {
    ...LOOK.heat.trace,
    y: edges,
    z: section.genes.map((gene) => zScores(gene.values).map(shade)),
    text: section.genes.map((gene) => hovers(gene.name, names, gene.values)),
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

function conditionAxis(conditions, total, title) {
  const stride = Math.ceil(conditions.length / LOOK.labels.maxColumns);
  if (conditions.length < total) {
    title += `<br>Sample of ${thousands(conditions.length)} from ${thousands(total)} conditions`;
    if (stride > 1) title += `, of which 1 in ${stride} is named`;
  } else if (stride > 1) {
    title += `<br>1 in ${stride} of the ${thousands(total)} conditions is named`;
  }
  const steps = [...conditions.keys()].filter((step) => step % stride === 0);
  return {
    title: { text: title },
    range: [-0.5, conditions.length - 0.5],
    tickvals: steps,
    ticktext: steps.map((step) => label(conditions[step])),
    tickangle: labelAngle(conditions),
  };
}

function labelAngle(conditions) {
  const room = labelRoom(conditions);
  if (!room) return 0;
  const sparse = conditions.length <= LOOK.labels.maxSlantedColumns;
  return sparse && room <= LOOK.labels.maxSlantedRoom ? -45 : -90;
}

function labelRoom(conditions) {
  const { maxCharacters, characterWidth } = LOOK.labels;
  const longestName = conditions.reduce((most, name) => Math.max(most, [...name].length), 0);
  const longest = Math.min(longestName, maxCharacters);
  return (longest + 1) * conditions.length <= maxCharacters ? 0 : longest * characterWidth;
}

function label(name) {
  const characters = [...name];
  if (characters.length > LOOK.labels.maxCharacters) {
    const half = Math.floor(LOOK.labels.maxCharacters / 2);
    name = `${characters.slice(0, half - 1).join("")}…${characters.slice(-half).join("")}`;
  }
  return plotlyText(name);
}
