// A slider and a field for each number of the scene. The scene's words only ever become text nodes.
/* exported showNumbers */
"use strict";

const OPEN_SECTIONS = 12;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A slider reaches from 0 to twice its value, or for a signed key as far to either side.
function sliderRange(key, number) {
  const alike = key.numbers.filter(other => other.unit === number.unit).map(other => Math.abs(other.value));
  const own = key.form === "triple" && key.sign === "any" ? Math.max(...alike) : Math.abs(number.value);
  const size = own || (key.unit ? {deg: 45, um: 50}[number.unit] || 5 : 0.5);
  const step = key.form.startsWith("whole") ? 1 : 10 ** Math.floor(Math.log10(size) - 1.5);
  const reach = Math.ceil(Math.max(2 * size, 10 * step) / step) * step;
  const isSigned = key.sign === "any" && (key.form === "triple" || !(number.value > 0));
  const [least, most] = number.unit ? [] : [key.least, key.most];
  return {min: least || (isSigned ? -reach : key.sign === "positive" ? step : 0), max: Math.min(reach, most || Infinity), step};
}

// In A to B step S, the steps must still meet the end.
function snap(numbers, index, value) {
  const start = [index, index - 1, index - 2].find(i => i >= 0 && numbers[i + 1] && numbers[i + 1].joint === " to ");
  const range = numbers.slice(start, start + 3);
  if (start === undefined || range.length < 3 || range.some(number => number.unit !== range[0].unit)) return value;
  const [first, last, step] = range.map(number => number.value);
  if (index === start + 2) return Math.abs(last - first) / Math.max(Math.round(Math.abs(last - first) / value), 1) || value;
  const other = index === start ? last : first;
  return other + Math.round((value - other) / step) * step;
}

function spell(value) {
  return value === null ? "" : Math.abs(value) >= 1e7 ? value.toExponential().replace("+", "") : value;
}

function roleOf(key, index) {
  const joint = key.numbers[index].joint.replace(",", "").trim();
  return joint || (key.numbers.length > 1 && key.form !== "list" ? "xyz"[index] || "" : "");
}

function numberRow(label, key, index, send) {
  const number = key.numbers[index], role = roleOf(key, index);
  const slider = element("input", {type: "range"});
  const field = element("input", {type: "number", step: "any", placeholder: key.default === key.keyword && key.keyword || ""});
  const row = element("div", {className: "number"}, element("span", {}, role), slider, field, element("span", {}, number.unit));
  const centre = () => Object.assign(slider, sliderRange(key, number), {value: number.value || 0});
  const change = (wanted, isFinal) => {
    number.value = Number(snap(key.numbers, index, wanted).toPrecision(14));
    field.value = spell(number.value);
    row.classList.add("changed");
    send(index, number.value, isFinal);
  };
  slider.oninput = () => change(Number(slider.value), false);
  slider.onchange = () => {
    send(index, number.value, true);
    if (Math.abs(slider.value) >= Number(slider.max) - slider.step / 2) centre(); // so that it can go further
  };
  field.onchange = () => {
    if (!Number.isFinite(field.valueAsNumber)) return;
    change(field.valueAsNumber, true);
    centre();
  };
  for (const input of [slider, field]) input.setAttribute("aria-label", `${label} ${role}`.trim());
  field.value = spell(number.value);
  centre();
  return row;
}

// Builds the rows only once they are opened.
function fold(title, isOpen, build) {
  const details = element("details", {open: isOpen}, element("summary", {}, title));
  details.ontoggle = () => {
    if (details.open && details.children.length === 1) details.append(...build());
  };
  details.ontoggle();
  return details;
}

// `send` gets a place of three indices, a value, and whether the dragging has ended.
function showNumbers(sections, send) {
  const folds = sections.map((section, s) => {
    const rows = isSet => section.keys.flatMap((key, k) => key.is_set !== isSet ? [] : [
      element("div", {className: "key", title: `${key.help}${key.left_out ? `\nLeft out: ${key.left_out}` : ""}`}, key.name),
      ...key.numbers.map((_, n) => numberRow(`${section.name || section.type}.${key.name}`, key, n,
        (index, value, isFinal) => send([s, k, index], value, isFinal)))]);
    const hasMore = section.keys.some(key => !key.is_set), isBody = !["source", "detector"].includes(section.type);
    return section.keys.length && fold(`${section.type} ${section.name || ""}`, s < OPEN_SECTIONS || !isBody,
      () => [...rows(true), ...hasMore ? [fold("more keys", false, () => rows(false))] : []]);
  });
  document.getElementById("numbers").replaceChildren(...folds.filter(Boolean));
}
