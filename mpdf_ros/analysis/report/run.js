// The run's decisions as typed arrays, and the colours and words that the whole page shares.

const NONE = -1;
const INK = "#0f172a", NEUTRAL = "#dde3ea";

const byId = (id) => document.getElementById(id);
const about = JSON.parse(byId("about").textContent);
const sourceCount = about.sources.length;
const ABSTAINED = about.statuses.indexOf("abstained");

/** Tables of columns. Each column is a list of lanes, such as one for each source; a single lane stands alone. */
async function unpack() {
  const text = atob(byId("packed").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const found = {};
  for (const { table, name, type, offset, count, lanes } of about.columns) {
    const Typed = globalThis[`${type}Array`];
    const lane = (i) => new Typed(buffer, offset + i * count * Typed.BYTES_PER_ELEMENT, count);
    (found[table] ??= {})[name] = lanes === null ? lane(0) : Array.from({ length: lanes }, (_, i) => lane(i));
  }
  return found;
}

const tables = await unpack(), { run } = tables;
run.stamp_ns = new BigInt64Array(about.count);
run.seconds = new Float64Array(about.count);
let instants = 0;
for (let i = 0, elapsed = 0n, origin = 0n; i < about.count; i++) {
  elapsed += run.elapsed_steps[i];
  origin += run.origin_steps[i];
  run.stamp_ns[i] = origin + elapsed;
  run.seconds[i] = Number(elapsed) / 1e9;
  if (!i || run.elapsed_steps[i]) instants++;
}
const runStart = run.seconds[0], usualGap = (run.seconds.at(-1) - runStart) / (instants - 1) || 1;
const runEnd = run.seconds.at(-1) + usualGap;

const isAbstained = (i) => run.status[i] === ABSTAINED;
const isWrong = (i) => run.truth[i] !== NONE && !isAbstained(i) && run.label[i] !== run.truth[i];
const spoke = (source, i) => run.said[source][i] !== NONE || run.said[sourceCount + source][i] !== NONE;

/** A value for each decision, worked out once, so that drawing only has to add numbers up. */
function tabulate(Typed, valueAt) {
  const values = new Typed(about.count);
  for (let i = 0; i < about.count; i++) values[i] = valueAt(i);
  return values;
}

/** A flag's "not the safe label" comes after the config's labels. */
const labelColour = (label) => about.labelColours[label] ?? NEUTRAL;

/** The first decision at or after this time, or else the number of decisions. */
function firstRowFrom(seconds) {
  let low = 0, high = about.count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (run.seconds[middle] < seconds) low = middle + 1; else high = middle;
  }
  return low;
}

/** The last decision at or before this time. */
const rowAt = (seconds) => Math.max(firstRowFrom(seconds + 1e-9) - 1, 0);

function clock(seconds, digits = 3) {
  const rounded = Number(seconds.toFixed(digits)), minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** For plotly, which reads tags and entities in any text that it draws. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Long names tend to differ at their ends, so the middle goes. */
function shortened(text, most) {
  const letters = [...text], kept = Math.max(most - 1, 2);
  return letters.length <= most ? text : [...letters.slice(0, kept >> 1), "…", ...letters.slice(-Math.ceil(kept / 2))].join("");
}

/** Strings among the children become text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(colour, text, kind = "") {
  const square = element("span", `swatch ${kind}`);
  square.style.color = colour;
  return element("span", "", square, text);
}

const AXIS_TITLE = { standoff: 6, font: { size: 12 } };
const TEMPLATE = {
  layout: {
    font: { family: "Inter, system-ui, sans-serif", size: 11.5, color: "#334155" },
    margin: { l: 10, r: 10, t: 28, b: 10 },
    height: 300,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: "white", bordercolor: "#cbd5e1", font: { color: "#0f172a" } },
    xaxis: { gridcolor: "#edf1f6", zerolinecolor: "#cbd5e1", automargin: true, title: AXIS_TITLE },
    yaxis: {
      gridcolor: "#edf1f6", zerolinecolor: "#cbd5e1", automargin: true, title: AXIS_TITLE,
      ticklabelstandoff: 4,
    },
  },
};
const PLOT_CONFIG = { displayModeBar: false, showTips: false };
