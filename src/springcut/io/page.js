// `data.tree` and `data.saved` are layers: a map of cells, a row of figures for each
// cell, and the merges that join cells into regions. The saved layer has no merges.
const [height, width] = data.shape;
const element = (id) => document.getElementById(id);
const canvas = element("regions"), picture = document.images[0];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const { tree } = data, saved = data.saved ?? tree;
const finest = tree.pixels.length, fewest = finest - tree.merges.length;

// All that is on screen follows from this. `pinned` and `hovered` are cells, or 0.
const state = { layer: saved, count: saved.start, pinned: 0, hovered: 0,
                outlines: true, tint: saved.classes ? 0.3 : 0 };
const camera = { row: height / 2, col: width / 2, zoom: 1 };
let labelOf, rootOf;

// Labels match Hierarchy.cut. The larger side of a merge is the root of both.
function cut(layer, count) {
  const area = [0, ...layer.pixels], parent = Int32Array.from(area.keys());
  const root = (cell) => {
    while (parent[cell] !== cell) cell = parent[cell];
    return cell;
  };
  for (const pair of layer.merges.slice(0, layer.pixels.length - count)) {
    const [small, large] = pair.map(root).sort((a, b) => area[a] - area[b]);
    parent[small] = large;
    area[large] += area[small];
  }
  const roots = parent.map(root), numbers = new Map();
  for (const top of roots) if (!numbers.has(top)) numbers.set(top, numbers.size);
  return [roots.map((top) => numbers.get(top)), roots];
}

function unpack(layer) {
  layer.cellAt = new Int32Array(width * height);
  layer.runs.reduce((at, cell, run) => {
    layer.cellAt.fill(cell, at, at + layer.lengths[run]);
    return at + layer.lengths[run];
  }, 0);
  // The opening cut has the overlay's colours, and regions keep theirs as others split.
  const [labels, roots] = cut(layer, layer.start);
  layer.hues = roots.map((top, cell) =>
    layer.classes?.[cell - 1] ?? (top === cell ? idOf(layer, labels[cell]) : layer.start + cell));
}

const idOf = (layer, label) => layer.ids?.[label - 1] ?? label;

// The shortest decimal that gives this cut; none does if equal borders lie astride it.
function levelFor(count) {
  const low = tree.levels[finest - count], high = tree.levels[finest - count + 1] ?? Infinity;
  for (let digits = 2; digits <= 17; digits++) {
    const level = ((low + Math.min(high, 1)) / 2).toFixed(digits);
    if (low <= Number(level) && Number(level) < high) return level;
  }
}

function commandFor(count) {
  const options = [["--segments", "n_segments", count], ["--min-size", "min_size", data.minSize]]
    .filter((option, index) => option[2] > index);
  if (data.command) return [data.command, ...options.map(([flag, , n]) => `${flag} ${n}`)].join(" ");
  return `hierarchy.cut(${options.map(([, name, n]) => `${name}=${n}`).join(", ")})`;
}

// Rows of a name, a value and perhaps a unit.
function figuresOf(label) {
  const { layer } = state;
  const rows = [...layer.pixels.keys()].filter((row) => labelOf[row + 1] === label);
  const fold = (column, join) => rows.map((row) => column[row]).reduce((a, b) => join(a, b));
  const sum = (column) => fold(column, (a, b) => a + b);
  const pixels = sum(layer.pixels);
  const mean = (column) => rows.reduce((a, row) => a + column[row] * layer.pixels[row], 0) / pixels;
  const span = (axis) => fold(layer.starts[axis], Math.min) + " to " + (fold(layer.stops[axis], Math.max) - 1);
  const kind = layer.classes?.[rows[0]], name = data.names[kind];
  return [
    ["Region", String(idOf(layer, label))],
    ...(kind ? [["Class", name ? `${kind} (${name})` : String(kind)]] : []),
    ["Pixels", pixels],
    ...layer.areas.map(([unit, column]) => ["Area", sum(column), unit + "²"]),
    ["Of all regions", 100 * sum(layer.shares), "%"],
    ["Centre row", mean(layer.centres[0])],
    ["Centre column", mean(layer.centres[1])],
    ["Rows", span(0)],
    ["Columns", span(1)],
    ...layer.means.map(([band, column]) => ["Mean " + band, mean(column)]),
  ];
}

// Six significant digits, but never a rounded whole part.
const readable = (value) => value.toLocaleString("en",
  Math.abs(value) < 1e5 ? { maximumSignificantDigits: 6 } : { maximumFractionDigits: 1 });

const inspected = () => labelOf[state.pinned || state.hovered];

function showFigures() {
  element("hint").hidden = inspected() > 0;
  element("copy-figures").disabled = !state.pinned;
  element("figures").replaceChildren();
  for (const [name, value, unit] of inspected() ? figuresOf(inspected()) : []) {
    const row = element("figures").appendChild(document.createElement("div"));
    row.appendChild(document.createElement("dt")).textContent = name;
    row.appendChild(document.createElement("dd")).textContent = readable(value) + (unit ? " " + unit : "");
  }
}

// The slider moves one region at a time at first, then 4% at a time.
const counts = new Set([tree.start, finest]);
for (let n = fewest; n < finest; n += 1 + Math.floor((n - fewest) / 25)) counts.add(n);
const stops = [...counts].sort((a, b) => a - b);

function showControls() {
  const { layer, count } = state, isCut = layer === tree;
  const isSaved = layer === saved && count === saved.start;
  Object.assign(element("count"), { min: fewest, max: isCut ? finest : "", value: count });
  Object.assign(element("slider"), { max: stops.length - 1, ariaValueText: count + " regions",
    value: stops.findIndex((stop) => stop >= (isCut ? count : tree.start)) });
  element("level").textContent = isCut && count && levelFor(count) ? "level " + levelFor(count) : "";
  element("status").textContent = !isSaved ? "Not the saved result."
    : isCut ? "The saved result."
    : `The saved ${saved.classes ? "classes" : "regions"}. The slider shows cuts of the hierarchy instead.`;
  element("saved").disabled = isSaved;
  element("repeating").hidden = !isCut;
  element("command").textContent = commandFor(count);
  element("pinned").value = state.pinned ? idOf(layer, labelOf[state.pinned]) : "";
  element("outlines").checked = state.outlines;
  element("tint").value = state.tint;
}

function update(changes) {
  if (changes.layer && changes.layer !== state.layer) state.pinned = state.hovered = 0;
  Object.assign(state, changes);
  if ("count" in changes) [labelOf, rootOf] = cut(state.layer, state.count);
  if (!("hovered" in changes)) showControls(); // Pointing must not undo what is being typed.
  showFigures();
  repaint();
}

// Screen pixels to one of the picture's, and where its top left corner is on the canvas.
function placement() {
  const { width: across, height: down } = canvas.getBoundingClientRect();
  const scale = camera.zoom * Math.min(across / width, down / height);
  return { across, down, scale, left: across / 2 - camera.col * scale, top: down / 2 - camera.row * scale };
}

function look(row, col, zoom) {
  camera.zoom = clamp(zoom, 1, Math.max(1, width / 12, height / 12));
  const { across, down, scale } = placement();
  const within = (value, side, seen) => clamp(value, Math.min(seen, side) / 2, side - Math.min(seen, side) / 2);
  Object.assign(camera, { row: within(row, height, down / scale), col: within(col, width, across / scale) });
  repaint();
}

function pan(right, below) {
  const { scale } = placement();
  look(camera.row + below / scale, camera.col + right / scale, camera.zoom);
}

function zoomBy(factor, [row, col] = [camera.row, camera.col]) {
  const before = camera.zoom;
  look(camera.row, camera.col, before * factor);
  const shrink = before / camera.zoom;
  look(row + (camera.row - row) * shrink, col + (camera.col - col) * shrink, camera.zoom);
}

let frame = 0;
function repaint() {
  frame ||= requestAnimationFrame(() => { frame = 0; paint(); });
}

const pack = (rgb, alpha) => new Uint32Array(Uint8Array.of(...rgb, 255 * alpha).buffer)[0];
// A bright line beside a dark one shows on any picture.
const BRIGHT = pack([255, 221, 0], 1), DARK = pack([0, 0, 0], 0.85), LIT = pack([0, 190, 255], 0.45);

// Regions are drawn at the screen's resolution, so outlines stay thin at any zoom.
function paint() {
  const { across, down, scale, left, top } = placement(), { cellAt, hues } = state.layer;
  Object.assign(picture.style, { transform: `translate(${left}px, ${top}px) scale(${scale})`,
    imageRendering: scale > 2 ? "pixelated" : "auto", filter: state.tint ? "saturate(0.6)" : "" });
  const density = Math.min(devicePixelRatio, 1.5);
  const cols = canvas.width = Math.ceil(across * density), rows = canvas.height = Math.ceil(down * density);
  if (!cols || !rows) return;
  const under = (n, extent, origin, side) => Int32Array.from({ length: n + 2 }, (_, at) => {
    const index = Math.floor(((at - 0.5) * extent / n - origin) / scale);
    return index >= 0 && index < side ? index : -1;
  });
  const colAt = under(cols, across, left, width), rowAt = under(rows, down, top, height);
  const line = (row) => colAt.map((col) => (row < 0 || col < 0 ? -1 : labelOf[cellAt[row * width + col]]));
  const fill = new Uint32Array(state.count + 1), { outlines, tint } = state;
  const palette = data.palette.map((rgb) => pack(rgb, tint));
  labelOf.forEach((label, cell) => { if (label) fill[label] = palette[(hues[rootOf[cell]] - 1) % palette.length]; });
  if (inspected()) fill[inspected()] = LIT;
  const drawn = new ImageData(cols, rows), pixels = new Uint32Array(drawn.data.buffer);
  let above, here = line(rowAt[0]), below = line(rowAt[1]);
  for (let y = 0; y < rows; y++) {
    [above, here, below] = [here, below, rowAt[y + 2] === rowAt[y + 1] ? below : line(rowAt[y + 2])];
    for (let x = 1; x <= cols; x++) {
      const label = here[x];
      if (label < 0) continue;
      const before = (here[x + 1] !== label && here[x + 1] >= 0) || (below[x] !== label && below[x] >= 0);
      const after = (here[x - 1] !== label && here[x - 1] >= 0) || (above[x] !== label && above[x] >= 0);
      pixels[y * cols + x - 1] = outlines && before ? BRIGHT : outlines && after ? DARK : fill[label];
    }
  }
  canvas.getContext("2d").putImageData(drawn, 0, 0);
}

function placeOf({ clientX, clientY }) {
  const { scale, left, top } = placement(), { x, y } = canvas.getBoundingClientRect();
  return [(clientY - y - top) / scale, (clientX - x - left) / scale];
}

function cellUnder(event) {
  const [row, col] = placeOf(event).map(Math.floor);
  return row >= 0 && row < height && col >= 0 && col < width ? state.layer.cellAt[row * width + col] : 0;
}

function pin(label) {
  const cell = Math.max(labelOf.indexOf(label), 0);
  update({ pinned: cell });
  if (cell) look(...state.layer.centres.map((column) => column[cell - 1] * data.scale), camera.zoom);
}

function copy(button, text) {
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  // Unlike navigator.clipboard, this also works on a page served over plain HTTP.
  if (!document.execCommand("copy")) return;
  button.dataset.name ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = button.dataset.name; }, 1200);
}

const pointers = new Map();
let travelled = 0;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  travelled = pointers.set(event.pointerId, event).size > 1 ? Infinity : 0;
};
canvas.onpointermove = (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) {
    if (labelOf[cellUnder(event)] !== labelOf[state.hovered]) update({ hovered: cellUnder(event) });
    return;
  }
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((each) => each !== last);
  pointers.set(event.pointerId, event);
  travelled += gap(event, last);
  if (other) zoomBy(gap(event, other) / Math.max(gap(last, other), 1), placeOf(other));
  else pan(last.clientX - event.clientX, last.clientY - event.clientY);
};
canvas.onpointerup = (event) => {
  const cell = cellUnder(event);
  if (pointers.delete(event.pointerId) && travelled < 6) {
    update({ pinned: labelOf[cell] === labelOf[state.pinned] ? 0 : cell });
  }
};
canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onpointerleave = () => update({ hovered: 0 });
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(2 ** (-event.deltaY / 300), placeOf(event));
};

const keys = {
  ArrowLeft: () => pan(-60, 0), ArrowRight: () => pan(60, 0),
  ArrowUp: () => pan(0, -60), ArrowDown: () => pan(0, 60),
  "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5), 0: () => look(0, 0, 1),
  n: () => pin(labelOf[state.pinned] % state.count + 1),
  p: () => pin(labelOf[state.pinned] > 1 ? labelOf[state.pinned] - 1 : state.count),
  o: () => update({ outlines: !state.outlines }),
  Escape: () => pin(0),
};
canvas.onkeydown = (event) => {
  const action = keys[event.key] ?? keys[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

element("zoom-in").onclick = keys["+"];
element("zoom-out").onclick = keys["-"];
element("fit").onclick = keys[0];
element("slider").oninput = ({ target }) => update({ layer: tree, count: stops[target.value] });
element("count").onchange = ({ target }) => update(target.value === "" ? {}
  : { layer: tree, count: clamp(Math.round(target.value), fewest, finest) });
element("saved").onclick = () => update({ layer: saved, count: saved.start });
element("outlines").onchange = keys.o;
element("tint").onchange = ({ target }) => update({ tint: Number(target.value) });
element("pinned").onchange = ({ target }) =>
  pin(state.layer.ids ? state.layer.ids.indexOf(Number(target.value)) + 1 : Number(target.value));
element("copy-command").onclick = ({ target }) => copy(target, commandFor(state.count));
element("copy-figures").onclick = ({ target }) => copy(target, figuresOf(inspected())
  .map((cells) => cells.map((cell) => String(cell).replace(/\s/g, " ")).join("\t")).join("\n"));

new Set([tree, saved]).forEach(unpack);
update({ count: state.count });
new ResizeObserver(() => pan(0, 0)).observe(canvas);
window.onpageshow = showControls; // After Back, a browser may refill the controls itself.
