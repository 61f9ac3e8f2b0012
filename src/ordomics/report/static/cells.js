// Plotly draws a heat map as a bitmap, which some viewers blur. Files and paper get shapes instead.
// Reports hold this script, and figure_files.py gives it to Kaleido.
"use strict";

const HEAT_MAP_IMAGES = ".heatmaplayer image";

/** The runs of equal items, as [start, end]. */
function runsOf(items) {
  const starts = [...items.keys()].filter((at) => !at || items[at] !== items[at - 1]);
  return starts.map((start, run) => [start, starts[run + 1] ?? items.length]);
}

/** A group of rectangles that can stand for an SVG `image`, whose pixels are in `picture`. */
function cellShapes(image, picture) {
  const { width, height } = picture;
  const canvas = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  const { data } = canvas.getImageData(0, 0, width, height);
  const pixels = new Uint32Array(data.buffer);
  const rows = Array.from({ length: height }, (_, row) => pixels.subarray(row * width, (row + 1) * width));
  const [x, y, across, down] = ["x", "y", "width", "height"].map((name) => Number(image.getAttribute(name)));
  const [xStep, yStep] = [across / width, down / height];
  // A viewer shows a hairline between shapes that only touch, so each reaches under the next.
  const overlap = (next) => (next ? 0.5 : 0);
  const group = document.createElementNS(image.namespaceURI, "g");
  for (const [top, bottom] of runsOf(rows.map(String))) {
    for (const [left, right] of runsOf(rows[top])) {
      const [red, green, blue, alpha] = data.subarray(4 * (top * width + left));
      if (!alpha) continue;
      const sizes = {
        x: x + left * xStep,
        y: y + top * yStep,
        width: (right - left) * xStep + overlap(rows[top][right]),
        height: (bottom - top) * yStep + overlap(rows[bottom]?.subarray(left, right).every(Boolean)),
      };
      const cell = group.appendChild(document.createElementNS(image.namespaceURI, "rect"));
      for (const name in sizes) cell.setAttribute(name, Number(sizes[name].toFixed(2)));
      cell.setAttribute("fill", `#${(((256 + red) << 16) | (green << 8) | blue).toString(16).slice(1)}`);
    }
  }
  return group;
}

const pictureOf = (image) => Object.assign(new Image(), { src: image.href.baseVal });

// Kaleido calls this function itself, for SVG and for PDF, so it is wrapped in its place.
const plotlyImage = Plotly.toImage;
Plotly.toImage = async (figure, options) => {
  if (options.format !== "svg") return plotlyImage(figure, options);
  const text = await plotlyImage(figure, { ...options, imageDataOnly: true });
  const drawing = new DOMParser().parseFromString(text, "image/svg+xml");
  const images = drawing.querySelectorAll(HEAT_MAP_IMAGES);
  for (const image of images) {
    const picture = pictureOf(image);
    await picture.decode();
    image.replaceWith(cellShapes(image, picture));
  }
  const svg = images.length ? new XMLSerializer().serializeToString(drawing) : text;
  return options.imageDataOnly ? svg : `data:image/svg+xml,${encodeURIComponent(svg)}`;
};
