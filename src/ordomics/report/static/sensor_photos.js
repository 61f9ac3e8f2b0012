// Photos with their numbered grid, difference maps, and the tables of spots and of wells.
"use strict";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const leftOut = (spot) => (pageData.isLeftOut[spot] ? ["left_out"] : []);
const decimal = (number) => (number === null ? "" : number.toFixed(2));

function spotMark(photo, spot) {
  // A pixel's coordinates are those of its middle.
  const [x, y] = photo.centres[spot].map((value) => value + 0.5);
  const flags = [...photo.flags[spot], ...leftOut(spot)];
  const size = photo.pitch * 0.26;
  // The number stands beside the spot where there is room, so that the spot's colour shows.
  const aside = photo.radii[spot] < photo.pitch * 0.35 ? photo.radii[spot] : 0;
  return shape(
    "g",
    { class: flags.length ? "flagged" : "" },
    shape("title", {}, [`Spot ${spot + 1}`, pageData.dyes[spot], ...flags].filter(Boolean).join(", ")),
    shape("circle", { cx: x, cy: y, r: photo.radii[spot] }),
    shape("text", { x: x - aside, y: y - aside + size * 0.35, "font-size": size }, spot + 1),
  );
}

function drawPhoto(id, photo, caption, marks = photo.centres.map((_, spot) => spotMark(photo, spot))) {
  const { width, height } = photo;
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    shape("image", { href: photo.image, width, height, preserveAspectRatio: "none" }),
    ...marks,
  );
  byId(id).replaceChildren(drawing, element("figcaption", {}, caption));
}

function drawTable(id, headings, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  byId(id).replaceChildren(
    element("thead", {}, line("th", headings)),
    element("tbody", {}, ...rows.map((cells) => line("td", cells))),
  );
}

function drawSpots(headings, numbersOf, flagsOf) {
  const rows = pageData.dyes.map((dye, spot) => {
    const place = [spot + 1, Math.floor(spot / pageData.cols) + 1, (spot % pageData.cols) + 1];
    const role = pageData.references?.includes(`${spot + 1}`) ? ["reference"] : [];
    const flags = [...role, ...flagsOf(spot), ...leftOut(spot)].join(", ");
    return [...place, ...numbersOf(spot).map(decimal), dye, flags];
  });
  drawTable("spots", ["spot", "row", "col", ...headings, "dye", "flags"], rows);
}

function showLocated() {
  const { photo } = pageData;
  drawPhoto("photo", photo, `${photo.name}, ${photo.width} × ${photo.height} pixels`);
  drawSpots(
    ["x", "y", "R", "G", "B"],
    (spot) => [...photo.centres[spot], ...photo.colours[spot]],
    (spot) => photo.flags[spot],
  );
}

const titleOf = ({ name, time }) => (time === null ? name : `${name} at ${time}`);

function showSample(sample, button) {
  for (const each of byId("maps").children) each.ariaPressed = each === button;
  byId("sample").textContent = sample.label ? `${titleOf(sample)} (${sample.label})` : titleOf(sample);
  const course = new Map(pageData.courses).get(sample.name);
  if (course) drawFigure("course", course, `time-course-${sample.name}`);
  drawPhoto("before", sample.before, `Before: ${sample.before.name}`);
  drawPhoto("after", sample.after, `After: ${sample.after.name}`);
  byId("map").replaceChildren(
    element("img", { src: sample.map, alt: "Difference map" }),
    element("figcaption", {}, element("a", { href: sample.map, download: `${titleOf(sample)}.png` }, "Save PNG")),
  );
  drawSpots(
    ["ΔR", "ΔG", "ΔB", "magnitude"],
    (spot) => [...sample.changes[spot], sample.magnitudes[spot]],
    (spot) => ["before", "after"].flatMap((when) => sample[when].flags[spot].map((flag) => `${flag} ${when}`)),
  );
}

function showMaps() {
  for (const sample of pageData.samples) {
    const button = element("button", { type: "button" }, element("img", { src: sample.map, alt: "" }), titleOf(sample));
    button.addEventListener("click", () => showSample(sample, button));
    byId("maps").append(button);
  }
  // A time course opens at its end, where there is most to see.
  const [first] = pageData.samples;
  byId("maps").children[pageData.samples.findLastIndex(({ name }) => name === first.name)].click();
}

/** A name that is too long for a well loses its middle, since names often differ only at the end. */
const shortened = (name) => name.replace(/^(.{4}).{2,}(.{5})$/su, "$1…$2");

/** `well` is undefined where the map does not list it. */
function wellMark(photo, spot, well) {
  const [x, y] = photo.centres[spot].map((value) => value + 0.5);
  const name = pageData.names[spot];
  const [r, size] = [photo.radii[spot], photo.pitch * 0.2];
  const about = well?.about.filter(Boolean) ?? [];
  const radii = [...(well || spot === 0 ? [r] : []), ...(pageData.blanks.includes(name) ? [r * 1.18] : [])];
  const kinds = { first: spot === 0, unlisted: !well, flagged: photo.flags[spot].length };
  return shape(
    "g",
    { class: Object.keys(kinds).filter((kind) => kinds[kind]).join(" ") },
    shape("title", {}, [name, ...about, ...photo.flags[spot]].join(", ")),
    ...radii.map((radius) => shape("circle", { cx: x, cy: y, r: radius })),
    shape("text", { x, y: y - size * 0.1, "font-size": size }, name),
    shape("text", { x, y: y + size * 0.8, "font-size": size * 0.75 }, ...about.slice(0, 1).map(shortened)),
  );
}

function showPlate() {
  const { photo, names, wells, blanks } = pageData;
  const byName = new Map(wells.map((well) => [well.name, well]));
  drawPhoto("photo", photo, photo.name, names.map((name, spot) => wellMark(photo, spot, byName.get(name))));
  const draw = () => drawFigure("plate", pageData.figures[byId("channel").value], `absorbance-${byId("channel").value}`);
  byId("channel").addEventListener("change", draw);
  draw();
  const rows = wells.map(({ name, about, absorbances }) => {
    const spot = names.indexOf(name);
    const flags = [...(blanks.includes(name) ? ["blank"] : []), ...photo.flags[spot]].join(", ");
    const numbers = absorbances.map((text) => text && Number(text).toFixed(4));
    return [name, ...about, ...photo.colours[spot].map(decimal), ...numbers, flags];
  });
  const absorbances = [..."RGB"].map((channel) => `absorbance ${channel}`);
  drawTable("wells", ["well", ...pageData.headings, ..."RGB", ...absorbances, "flags"], rows);
}
