// Photos with their numbered grid, difference maps, and the table of spots.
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

function drawPhoto(id, photo, caption) {
  const { width, height } = photo;
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    shape("image", { href: photo.image, width, height, preserveAspectRatio: "none" }),
    ...photo.centres.map((_, spot) => spotMark(photo, spot)),
  );
  byId(id).replaceChildren(drawing, element("figcaption", {}, caption));
}

function drawSpots(headings, numbersOf, flagsOf) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = pageData.dyes.map((dye, spot) => {
    const place = [spot + 1, Math.floor(spot / pageData.cols) + 1, (spot % pageData.cols) + 1];
    const flags = [...flagsOf(spot), ...leftOut(spot)].join(", ");
    return line("td", [...place, ...numbersOf(spot).map(decimal), dye, flags]);
  });
  byId("spots").replaceChildren(
    element("thead", {}, line("th", ["spot", "row", "col", ...headings, "dye", "flags"])),
    element("tbody", {}, ...rows),
  );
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

function showSample(sample, button) {
  for (const each of byId("maps").children) each.ariaPressed = each === button;
  byId("sample").textContent = sample.label ? `${sample.name} (${sample.label})` : sample.name;
  drawPhoto("before", sample.before, `Before: ${sample.before.name}`);
  drawPhoto("after", sample.after, `After: ${sample.after.name}`);
  byId("map").replaceChildren(
    element("img", { src: sample.map, alt: "Difference map" }),
    element("figcaption", {}, element("a", { href: sample.map, download: `${sample.name}.png` }, "Save PNG")),
  );
  drawSpots(
    ["ΔR", "ΔG", "ΔB", "magnitude"],
    (spot) => [...sample.changes[spot], sample.magnitudes[spot]],
    (spot) => ["before", "after"].flatMap((when) => sample[when].flags[spot].map((flag) => `${flag} ${when}`)),
  );
}

function showMaps() {
  for (const sample of pageData.samples) {
    const button = element("button", { type: "button" }, element("img", { src: sample.map, alt: "" }), sample.name);
    button.addEventListener("click", () => showSample(sample, button));
    byId("maps").append(button);
  }
  byId("maps").firstChild.click();
}
