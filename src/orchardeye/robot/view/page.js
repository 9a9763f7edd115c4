"use strict";

const STALE_MS = 1500;
const $ = (id) => document.getElementById(id);
const pressed = (id) => $(id).ariaPressed === "true";
const palette = getComputedStyle(document.documentElement);
const token = new URLSearchParams(location.search).get("token") ?? "";

let scene, picture, chosenId = null, tag = "", shownAt = 0, connected = true, mapRange = 2;
let mapPlaces = [];

function colorOf(fruit) {
  let kind = fruit.center_m ? "refused" : "lost";
  if (fruit.pickable) kind = fruit === scene.fruits[0] ? "next" : "pickable";
  return palette.getPropertyValue(`--${kind}`);
}

function chosen() {
  return scene.fruits.find((fruit) => (chosenId === null ? fruit.pickable : fruit.id === chosenId));
}

function choose(id) {
  chosenId = id;
  $("next").ariaPressed = id === null;
  if (scene) draw();
}

/** A context with `width` units across, at the screen's own resolution; `dot` is one CSS pixel. */
function begin(canvas, width, height) {
  canvas.width = Math.max(1, canvas.clientWidth * devicePixelRatio);
  canvas.height = (canvas.width * height) / width;
  const context = canvas.getContext("2d");
  const dot = width / canvas.clientWidth;
  context.scale(canvas.width / width, canvas.width / width);
  context.font = `600 ${(canvas.clientWidth < 600 ? 10 : 13) * dot}px system-ui`;
  context.lineJoin = "round";
  return [context, dot];
}

function write(context, dot, text, x, y, color) {
  Object.assign(context, { strokeStyle: "#000", fillStyle: color, lineWidth: 3 * dot });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawPicture() {
  const [context, dot] = begin($("picture"), ...scene.size);
  context.globalAlpha = scene.depth_range_m ? 0.65 : 1; // Depth's colours would drown the outlines.
  context.drawImage(picture, 0, 0, ...scene.size);
  context.globalAlpha = 1;
  context.textAlign = "center";
  for (const fruit of scene.fruits.toReversed()) {
    const [x0, y0, x1, y1] = fruit.box_xyxy;
    const path = new Path2D(fruit.outlines.map((line) => `M${line.join(" ")}Z`).join(""));
    if (!fruit.outlines.length) path.rect(x0, y0, x1 - x0, y1 - y0);
    if (fruit.target_px) {
      const [x, y] = fruit.target_px, arm = (x1 - x0) / 6;
      path.addPath(new Path2D(`M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`));
    }
    if (fruit === chosen()) {
      const margin = 4 * dot;
      path.roundRect(x0 - margin, y0 - margin, x1 - x0 + 2 * margin, y1 - y0 + 2 * margin, margin);
    }
    Object.assign(context, { strokeStyle: colorOf(fruit), lineWidth: 1.5 * dot });
    context.stroke(path);
    // Where fruit are tiny on the screen, all their ids would hide the picture.
    if (fruit.pickable || fruit === chosen() || dot < 3) {
      write(context, dot, fruit.id, (x0 + x1) / 2, y0 - 2 * dot, colorOf(fruit));
    }
  }
}

function drawMap() {
  const located = scene.fruits.filter((fruit) => fruit.map_m);
  const reach = Math.max(1, ...located.map(({ map_m: [x, z] }) => Math.max(z, Math.abs(x) / 0.75)));
  // The scale changes only when it must, so that the map does not jump about.
  if (reach > mapRange * 0.92 || reach < mapRange / 2) mapRange = Math.ceil(reach * 2.3) / 2;
  const [context, dot] = begin($("map"), 720, 480);
  const perMeter = 460 / mapRange, ring = mapRange > 4 ? 2 : 0.5;
  const place = ([x, z]) => [360 + x * perMeter, 465 - z * perMeter];
  const circle = (x, y, radius) => (context.beginPath(), context.arc(x, y, radius, 0, 2 * Math.PI));
  context.fillStyle = "#5d8a4e";
  for (let i = 0; i < scene.surfaces_cm.length; i += 2) {
    const point = scene.surfaces_cm.slice(i, i + 2).map((centimeters) => centimeters / 100);
    context.fillRect(...place(point), 1.5 * dot, 1.5 * dot);
  }
  for (let range = ring; range < mapRange; range += ring) {
    Object.assign(context, { strokeStyle: "#fff4", lineWidth: dot });
    circle(360, 465, range * perMeter);
    context.stroke();
    write(context, dot, `${range} m`, ...place([0.01, range]), "#ddd");
  }
  context.fillStyle = "#fff";
  context.fill(new Path2D("M360 475l-16 -22h32z"));
  mapPlaces = located.map((fruit) => [fruit.id, ...place(fruit.map_m)]);
  for (const fruit of located.toReversed()) {
    const [x, y] = place(fruit.map_m);
    const radius = Math.max(2.5 * dot, (fruit.diameter_m / 2) * perMeter);
    Object.assign(context, { fillStyle: colorOf(fruit), strokeStyle: "#000", lineWidth: dot });
    circle(x, y, radius);
    context.fill();
    context.stroke();
    if (fruit === chosen()) write(context, dot, fruit.id, x + radius + 2 * dot, y, colorOf(fruit));
  }
}

function describe(fruit) {
  if (!fruit) return chosenId === null ? "No fruit can be picked." : `${chosenId} is not in view.`;
  const millimeters = (meters) => `${Math.round(meters * 1000)} mm`;
  const lines = [`${fruit.label} ${fruit.id}: ${fruit.pickable ? "pickable" : fruit.reason}`];
  if (fruit.center_m) {
    const [x, y, z] = fruit.center_m.map((meters) => meters.toFixed(3));
    lines.push(
      `x ${x}, y ${y}, z ${z} m (${scene.coordinate_frame})`,
      `± ${millimeters(fruit.sigma_m)}, ${millimeters(fruit.diameter_m)} wide, ` +
        `${Math.round(fruit.visible * 100)}% visible`,
    );
  }
  return lines.join("\n");
}

function listFruit() {
  const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });
  const button = ({ id }) =>
    Object.assign(element("button", id), { value: id, ariaPressed: id === chosenId });
  const { true: targets = [], false: refused = [] } = Object.groupBy(scene.fruits, (f) => f.pickable);
  // Reasons that differ only in their figures are listed together.
  const groups = Map.groupBy(refused, (fruit) => fruit.reason.replace(/\d[\d.]*/g, "…"));
  $("targets").replaceChildren(...targets.map(button));
  $("refused").replaceChildren(
    ...[...groups.keys()].sort().flatMap((key) => {
      const fruits = groups.get(key), alike = fruits.every((f) => f.reason === fruits[0].reason);
      return [
        element("h3", `${fruits.length} × ${alike ? fruits[0].reason : key}`),
        element("p", fruits.map((fruit) => fruit.id).join(", ")),
      ];
    }),
  );
  $("count").textContent = `${targets.length}/${scene.fruits.length}`;
}

function draw() {
  drawPicture();
  drawMap();
  listFruit();
  $("detail").textContent = describe(chosen());
  $("rate").textContent = scene.rate?.toFixed(1) ?? "–";
  $("latency").textContent = "age_s" in scene ? `${Math.round(scene.age_s * 1000)} ms` : "–";
  $("dropped").textContent = scene.dropped ?? "–";
  $("scale").hidden = !scene.depth_range_m;
  [$("near").textContent, $("far").textContent] = (scene.depth_range_m ?? []).map((m) => `${m} m`);
}

function showState() {
  const silentMs = performance.now() - shownAt;
  let fault = null;
  if (!connected) fault = "No connection";
  else if (!scene) fault = "Waiting for frames";
  else if (silentMs > STALE_MS) fault = `No frame for ${Math.round(silentMs / 1000)} s`;
  const paused = scene && pressed("pause");
  const state = paused ? "Paused" : (fault ?? ("age_s" in scene ? "Live" : `Frame ${scene.frame}`));
  if ($("state").textContent !== state) $("state").textContent = state;
  document.body.classList.toggle("stale", !paused && fault !== null);
}

async function fetchScene() {
  const layer = pressed("depth") ? "depth" : "color";
  const query = new URLSearchParams({ token, layer, after: tag });
  const response = await fetch(`scene?${query}`, { signal: AbortSignal.timeout(5000) });
  connected = response.ok;
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return;
  const arrivedAt = performance.now(), fresh = await response.json();
  const image = Object.assign(new Image(), { src: fresh.picture });
  await image.decode();
  if (pressed("pause")) return;
  [scene, picture, tag] = [fresh, image, response.headers.get("ETag")];
  shownAt = arrivedAt - 1000 * response.headers.get("Age");
  draw();
}

/** One request at a time, so a slow phone simply sees fewer frames. */
async function follow() {
  const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  for (;;) {
    try {
      await (pressed("pause") || document.hidden ? rest(200) : fetchScene());
    } catch {
      connected = false;
      await rest(1000);
    }
    showState();
  }
}

function chooseNearest(event, width, places) {
  const scale = width / event.target.clientWidth;
  const distance = ([, x, y]) => Math.hypot(x - event.offsetX * scale, y - event.offsetY * scale);
  const [nearest] = places.toSorted((a, b) => distance(a) - distance(b));
  choose(nearest && distance(nearest) < 40 * scale ? nearest[0] : null);
}

for (const id of ["depth", "pause"]) $(id).onclick = () => ($(id).ariaPressed = !pressed(id));
$("next").onclick = () => choose(null);
$("map").onclick = (event) => chooseNearest(event, 720, mapPlaces);
$("picture").onclick = (event) =>
  scene && chooseNearest(event, scene.size[0], scene.fruits.map((f) => [f.id, ...f.center_px]));
// The list is rebuilt with every frame, often between the press and the release of a tap.
$("targets").onpointerdown = $("targets").onclick = ({ target }) =>
  target.value && choose(Number(target.value));
addEventListener("resize", () => scene && draw());
setInterval(showState, 500);
follow();
