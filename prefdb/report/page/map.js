// The map: lines on a canvas, in Web Mercator metres from the first road. Data reaches the page only as textContent.
"use strict";
const data = JSON.parse(document.getElementById("layers").textContent);
const [canvas, legend, tip, scaleBar, picker] = ["canvas", "#legend", "#tip", "#scale", "select"].map(
  (selector) => document.querySelector(`#map ${selector}`));
const COLOURS = { driven: "#eef3f8", predicted: "#19c9b4", fastest: "#ff9838" };
const EARTH_M = 6378137;
const camera = { x: 0, y: 0, zoom: 1 }; // the centre, and pixels for a metre
let origin, layers = [], fitted = 1, pending = false;

function decode(polyline) {
  const points = [], sums = [0, 0];
  for (let at = 0, axis = 0; at < polyline.length; axis = 1 - axis) {
    let bits = 0, shift = 0, byte;
    do {
      byte = polyline.charCodeAt(at++) - 63;
      bits |= (byte & 31) << shift;
      shift += 5;
    } while (byte > 31);
    sums[axis] += bits & 1 ? ~(bits >> 1) : bits >> 1;
    if (axis) {
      const [lat, lon] = sums.map((sum) => (sum * Math.PI) / 180e5);
      const x = EARTH_M * lon, y = -EARTH_M * Math.asinh(Math.tan(lat));
      origin ??= { x, y, shrink: Math.cos(lat) };
      points.push([x - origin.x, y - origin.y]);
    }
  }
  return points;
}

// Rows are [polyline, value, name]. Those that `style` gives the same [colour, width] are drawn as one path.
function layer(label, colour, rows, style, describe) {
  const strokes = new Map();
  const lines = rows.map(([polyline, value, name]) => ({ points: decode(polyline ?? ""), value, name }));
  for (const { points, value } of lines) {
    const [stroke, width] = style(value), key = `${stroke} ${width}`;
    if (!strokes.has(key)) strokes.set(key, { stroke, width, path: new Path2D() });
    const { path } = strokes.get(key);
    points.forEach(([x, y], place) => (place ? path.lineTo(x, y) : path.moveTo(x, y)));
  }
  return { label, colour, lines, describe, shown: true, strokes: [...strokes.values()].sort((a, b) => a.width - b.width) };
}

const most = (rows) => rows.reduce((highest, row) => Math.max(highest, row[1]), 1);
const grade = (share) => Math.ceil(8 * Math.sqrt(Math.min(share, 1))) / 8;
const faded = (colour, share) => colour + Math.round(255 * Math.min(1, 0.15 + 1.5 * share)).toString(16);
const base = layer("", "", data.base, (rank) => [["#2e3e51", "#3a4d64", "#485f7a"][rank], [0.8, 1.2, 1.8][rank]]);

const views = {
  flows() {
    const top = Math.max(most(data.driven), most(data.predicted), most(data.fastest));
    return [["fastest", 9], ["predicted", 5.5], ["driven", 2.2]].map(([kind, width]) =>
      layer(kind, COLOURS[kind], data[kind], (trips) => [faded(COLOURS[kind], grade(trips / top)), width * grade(trips / top)],
        (trips) => `${trips} ${kind}`));
  },
  verdicts: () =>
    [["shunned", "#ff5c8a", 1], ["favoured", "#19c9b4", -1]].map(([verdict, colour, sign]) =>
      layer(verdict, colour, data.verdicts.filter((row) => Math.sign(row[1] - 1) === sign), (multiplier) => {
        const strength = grade((Math.log(multiplier) / 0.4) ** 2);
        return [faded(colour, strength), 0.8 + 3.5 * strength];
      }, (multiplier) => `cost × ${multiplier}`)),
  usage() {
    const top = most(data.usage), ramp = ["#3d5a99", "#6b62b5", "#a865b8", "#dd6f9b", "#fa8c74", "#ffb55e", "#ffdc73", "#fff6b8"];
    return [layer(`up to ${top.toLocaleString("en")} trips`, ramp[5], data.usage,
      (trips) => [ramp[8 * grade(trips / top) - 1], 0.4 + 4.5 * grade(trips / top)], (trips) => `${trips} trips`)];
  },
  trip() {
    const trip = data.trips[picker.selectedIndex];
    return [["fastest", 10], ["predicted", 6.5], ["driven", 2.4]].map(([kind, width]) =>
      layer(trip.lines[kind] ? `${kind}, ${(trip.metres[kind] / 1000).toFixed(1)} km` : `${kind}: no route`, COLOURS[kind],
        [[trip.lines[kind]]], () => [COLOURS[kind], width]));
  },
};

function show(name, refit) {
  layers = views[name]();
  for (const button of document.querySelectorAll("#views button")) button.ariaPressed = button.dataset.view === name;
  if (picker) picker.hidden = name !== "trip";
  legend.replaceChildren(...layers.toReversed().map((each) => {
    const label = document.createElement("label"), box = document.createElement("input");
    Object.assign(box, { type: "checkbox", checked: true, onchange: () => ((each.shown = box.checked), redraw()) });
    box.style.accentColor = each.colour;
    label.append(box, each.label);
    return label;
  }));
  if (refit) fit(name === "trip" ? 0 : 0.02);
  redraw();
}

// Frames the layers, but for a share of outliers on each side.
function fit(outliers) {
  const lines = layers.flatMap((each) => each.lines);
  const points = (lines.length ? lines : base.lines).flatMap((line) => line.points);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const sorted = Float64Array.from(points, (point) => point[axis]).sort(), cut = Math.floor(outliers * sorted.length);
    return [sorted[cut], sorted.at(-1 - cut)];
  });
  fitted = 0.78 * Math.min(canvas.clientWidth / (right - left + 100), canvas.clientHeight / (bottom - top + 100));
  Object.assign(camera, { x: (left + right) / 2, y: (top + bottom) / 2, zoom: fitted });
}

function draw() {
  pending = false;
  const ratio = devicePixelRatio, zoom = ratio * camera.zoom, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [ratio * canvas.clientWidth, ratio * canvas.clientHeight];
  pen.setTransform(zoom, 0, 0, zoom, canvas.width / 2 - zoom * camera.x, canvas.height / 2 - zoom * camera.y);
  pen.lineJoin = "round";
  for (const each of [base, ...layers].filter(({ shown }) => shown)) {
    pen.lineCap = each === base ? "butt" : "round";
    for (const { stroke, width, path } of each.strokes) {
      pen.strokeStyle = stroke;
      pen.lineWidth = (width * Math.min(2.5, Math.max(0.5, (camera.zoom / fitted) ** 0.35))) / camera.zoom;
      pen.stroke(path);
    }
  }
  const metre = camera.zoom / origin.shrink, unit = 10 ** Math.floor(Math.log10(120 / metre));
  const metres = unit * [5, 2, 1].find((times) => times * unit * metre <= 120.001);
  scaleBar.style.width = `${metres * metre}px`;
  scaleBar.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
}

function redraw() {
  tip.hidden = true;
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

const place = ({ offsetX, offsetY }) => [
  camera.x + (offsetX - canvas.clientWidth / 2) / camera.zoom, camera.y + (offsetY - canvas.clientHeight / 2) / camera.zoom];

function zoomBy(factor, [x, y] = [camera.x, camera.y]) {
  const zoom = Math.min(5, Math.max(fitted / 32, camera.zoom * factor)), kept = camera.zoom / zoom;
  Object.assign(camera, { x: x + (camera.x - x) * kept, y: y + (camera.y - y) * kept, zoom });
  redraw();
}

function pan(right, down) {
  camera.x += right / camera.zoom;
  camera.y += down / camera.zoom;
  redraw();
}

// Says what each layer holds for the road under the pointer.
function point(event) {
  const [x, y] = place(event), found = [];
  let name;
  for (const each of layers.filter(({ shown, describe }) => shown && describe)) {
    let nearest, least = 6 / camera.zoom;
    for (const line of each.lines) {
      for (let at = 1; at < line.points.length; at++) {
        const [ax, ay] = line.points[at - 1], dx = line.points[at][0] - ax, dy = line.points[at][1] - ay;
        const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
        const distance = Math.hypot(ax + along * dx - x, ay + along * dy - y);
        if (distance < least - 1e-6) [nearest, least] = [line, distance];
      }
    }
    if (nearest) found.unshift(each.describe(nearest.value));
    name ??= nearest?.name;
  }
  tip.hidden = !found.length;
  tip.textContent = (name ? `${name}: ` : "") + found.join(", ");
  tip.style.left = `${Math.min(event.offsetX + 14, canvas.clientWidth - 200)}px`;
  tip.style.top = `${event.offsetY + 14}px`;
}

let held;
canvas.onpointerdown = (event) => ((held = event), canvas.setPointerCapture(event.pointerId));
canvas.onpointerup = canvas.onpointercancel = () => (held = null);
canvas.onpointerleave = () => (tip.hidden = true);
canvas.onpointermove = (event) => {
  if (!held) return point(event);
  if (event.pointerId !== held.pointerId) return;
  pan(held.clientX - event.clientX, held.clientY - event.clientY);
  held = event;
};
canvas.ondblclick = (event) => zoomBy(2, place(event));
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), place(event));
}, { passive: false });
canvas.onkeydown = (event) => {
  const move = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] }[event.key];
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (event.ctrlKey || event.metaKey || !(move || factor)) return;
  event.preventDefault();
  move ? pan(...move) : zoomBy(factor);
};
for (const button of document.querySelectorAll("#zoom button")) button.onclick = () => zoomBy(+button.dataset.by);
for (const button of document.querySelectorAll("#views button")) {
  button.onclick = () => show(button.dataset.view, button.dataset.view === "trip" || (picker && !picker.hidden));
}
if (picker) picker.onchange = () => show("trip", true);
new ResizeObserver(redraw).observe(canvas);
show(data.usage.length || !picker ? "flows" : "trip", true);
