// What is asked, and each label's key and colour.

const byId = (id) => document.getElementById(id);
const question = JSON.parse(byId("question").textContent);
const { labels, moments } = question;
const hasSubjects = moments.some(({ subject }) => subject);

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const PALETTE = ["#2563eb", "#ea8a1f", "#15803d", "#dc2626", "#9333ea", "#22c3d6", "#8a5a2b", "#f472b6", "#a3c414", "#1e3a5f"];

/** A label that is itself a key, such as the digit 0, gets that key. */
const spareKeys = KEYS.filter((key) => !labels.includes(key));
const labelKeys = labels.map((label) => (KEYS.includes(label) ? label : spareKeys.shift()));

/** Past the palette, the golden angle keeps hues apart. */
const labelColour = (label) => PALETTE[label] ?? `hsl(${(label * 137.5) % 360} 55% ${[76, 36, 58][label % 3]}%)`;

const seconds = (ms, digits = 0) => `${ms < 0 ? "−" : "+"}${(Math.abs(ms) / 1000).toFixed(digits)} s`;

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function namedLabel(label) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = labelColour(label);
  return [swatch, labels[label]];
}

const press = (parent, chosen) => [...parent.children].forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
