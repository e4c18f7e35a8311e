// Keeps the page and the server in step.
/* global Picture, showLength, showNumbers */
"use strict";

// While a slider is dragged, each value gets so long to show before the next one cancels it.
const PATIENCE_MS = 1500;

const token = new URLSearchParams(location.search).get("token");
const byId = id => document.getElementById(id);
const address = (path, numbers) => `${path}?${new URLSearchParams({token, ...numbers})}`;
const picture = new Picture();
let state = {version: 0};
const shown = {}; // which reading, image and drawings the page has

// ---- Changes ----

const waiting = new Map();
let lastSent = {change: 0, time: 0}, isSending = false, timer;

async function sendChanges(atOnce) {
  const isShown = shown.change >= lastSent.change || (state.stage === "error" && state.change >= lastSent.change);
  const patience = lastSent.time + PATIENCE_MS - performance.now();
  clearTimeout(timer);
  if (isSending || !waiting.size) return;
  if (!atOnce && !isShown && patience > 0) {
    timer = setTimeout(sendChanges, patience);
    return;
  }
  isSending = true;
  try {
    for (const [place, request] of waiting) {
      waiting.delete(place);
      const answer = await fetch(request, {method: "POST"});
      if (answer.ok) lastSent = {request, change: (await answer.json()).change, time: performance.now()};
    }
  } finally {
    isSending = false;
  }
}

function change(place, request, isFinal) {
  if (request === lastSent.request && lastSent.change >= state.change) waiting.delete(place);
  else waiting.set(place, request);
  sendChanges(isFinal);
}

// ---- The state ----

function showStatus() {
  const image = state.image, percent = share => `${Number((100 * share).toPrecision(2))} %`;
  const held = image && image.tolerance ? ` within ${percent(image.tolerance)}` : "";
  const progress = state.progress ? ` (${percent(state.progress)} done)` : "";
  byId("status").textContent =
    state.stage === "error" ? image ? "This is the last good image" : "There is no image yet" :
      state.stage === "computing" ? `Computing${progress}` :
        image.is_final ? `Finished${held}, in ${Number(image.seconds.toPrecision(2))} s` : `Preview${held}; sharpening${progress}`;
  byId("error").hidden = !state.error;
  if (!state.error) return;
  byId("message").textContent = state.error.message;
  byId("line").textContent = state.error.line ? `${state.error.line} | ${state.error.text}` : "";
}

function showScan(image) {
  const frame = byId("frame");
  byId("scan").hidden = image.frames < 2;
  frame.max = image.frames - 1;
  if (document.activeElement !== frame) frame.value = image.frame;
  const value = image.value === null ? "" : Number(image.value.toPrecision(6));
  const moment = [image.angle !== null && `${Number((image.angle * 180 / Math.PI).toFixed(3))}°`,
    image.sweep ? `${image.sweep} = ${value}` : value !== "" && `grating at ${showLength(value)}`,
    image.angle === null && value === "" && `${Number(image.time.toPrecision(4))} s`];
  byId("moment").textContent = [`${image.frame} of ${image.frames}`, ...moment.filter(Boolean)].join(", ");
}

// Returns the index of the chosen one.
function showPages(image) {
  const select = byId("page"), chosen = Math.max(select.selectedIndex, 0);
  const names = image.distances.flatMap((distance, d) => Array.from({length: image.layers}, (_, bin) => [
    image.distances.length > 1 && (distance === null ? `distance ${d}` : `at ${showLength(distance)}`),
    image.layers > 1 && `energy bin ${bin}`].filter(Boolean).join(", ")));
  select.replaceChildren(...names.map(name => new Option(name)));
  select.hidden = names.length < 2;
  select.selectedIndex = Math.min(chosen, names.length - 1);
  return select.selectedIndex;
}

async function showImage() {
  const image = state.image, page = showPages(image);
  const answer = await fetch(address("image", {id: image.id, page}));
  if (!answer.ok) return; // a newer one is on its way
  const distance = image.distances[Math.floor(page / image.layers)];
  const magnification = image.source_distance === null ? 1 : distance === null ? null : 1 + distance / image.source_distance;
  picture.show(new Float32Array(await answer.arrayBuffer()), {...image, magnification});
  showScan(image);
  shown.image = image.id;
  shown.change = image.change;
  Object.assign(byId("image").dataset, {change: image.change, final: image.is_final});
}

async function showScene() {
  const {reading, sections} = await (await fetch(address("numbers"))).json();
  shown.reading = reading;
  waiting.clear();
  showNumbers(sections, ([section, key, number], value, isFinal) =>
    change([section, key, number].join(), address("number", {reading, section, key, number, value}), isFinal));
  const name = state.file.split("/").pop();
  byId("file").textContent = state.file;
  byId("download").download = name;
  document.title = `${name} – syrisc`;
}

async function showState() {
  if (state.reading !== shown.reading) await showScene();
  if (state.image && state.image.id !== shown.image) await showImage();
  sendChanges();
  for (const name of ["layout", "spectrum"].filter(drawing => state[drawing] !== shown[drawing])) {
    shown[name] = state[name];
    Object.assign(byId(name), {src: address(`${name}.svg`, {id: state[name]}), hidden: false});
  }
  byId("check").textContent = state.check || "";
  byId("warnings").replaceChildren(...(state.warnings || []).map(text => Object.assign(document.createElement("li"), {textContent: text})));
  showStatus();
}

async function follow() {
  try {
    for (;;) {
      state = await (await fetch(address("state", {after: state.version}))).json();
      await showState();
    }
  } catch (failure) {
    byId("status").textContent = "syrisc view has ended; start it again, and open the new address";
    throw failure;
  }
}

byId("frame").oninput = byId("frame").onchange = event =>
  change("frame", address("frame", {value: event.target.value}), event.type === "change");
byId("page").onchange = showImage;
byId("reset").onclick = () => fetch(address("reset"), {method: "POST"});
byId("whole").href = address("layout.svg");
follow();
