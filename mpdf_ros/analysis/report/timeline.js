// The timeline: the lanes, and curves under them. Only what is in view is drawn, in a bounded
// number of cells, so a zoom costs the same in an eight-hour run as in a short one.

const MOST_CELLS = 500, MOST_POINTS = 250, MOST_IN_LEGEND = 40, MOST_FRAMED = 60;
const CURVE = 80, CURVE_GAP = 32, LETTER = 6.6, TICK_ROOM = 80;
const SMOOTHED_INSTANTS = 40;
const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200];

const timeline = byId("timeline");
const drawn = { subject: null, lanes: [], edges: [], key: "" };
const startOf = (row) => (row < about.count ? run.seconds[row] : runEnd);
const ofEachSource = (valueAt) => about.sources.map((name, s) => (
  { name, colour: about.sourceColours[s], valueAt: (i) => (spoke(s, i) ? valueAt(s, i) : NaN) }));

/** Each is a heading and its curves. Trust is left out where nothing was learned, as it is then 100%. */
const PLOTS = [
  sourceCount > 1 && {
    heading: "<b>Conflict</b>, and who is the odd one out", smoothed: true,
    curves: [
      { name: "any conflict", colour: "#cbd5e1", filled: true, valueAt: (i) => run.conflict[i] },
      ...ofEachSource((s, i) => run.odd[s][i]).filter((_, s) => run.odd[s].includes(1)),
    ],
  },
  {
    heading: "<b>Confidence</b> of the decision",
    curves: [{ name: "confidence", colour: INK, valueAt: (i) => (run.leading[i] === NONE ? NaN : run.permille[i] / 1000) }],
  },
  about.learns && {
    heading: "<b>Trust</b>: worth over stated confidence", most: 3,
    curves: ofEachSource((s, i) => (run.stated[s][i] ? run.worth[s][i] / run.stated[s][i] : NaN)),
  },
].filter(Boolean);

function curveTrace({ name, colour, filled, values }, yaxis, edges, leastRows) {
  const y = eachCell(edges, (first, end) => {
    const reach = Math.max(leastRows - (end - first), 0) >> 1;
    let sum = 0, count = 0;
    for (let i = Math.max(first - reach, 0), stop = Math.min(end + reach, about.count); i < stop; i++) {
      if (!Number.isNaN(values[i])) { sum += values[i]; count++; }
    }
    return count ? sum / count : null;
  });
  return {
    x: eachCell(edges, (first, end) => (startOf(first) + startOf(end)) / 2), y, yaxis,
    mode: "lines", line: { color: colour, width: 1.4 }, name: plain(name),
    text: y.map((value) => `${plain(name)}: ${Math.round(100 * value)}%`), hoverinfo: "text",
    connectgaps: view.subject !== NONE, ...(filled && { fill: "tozeroy", fillcolor: "#eef2f7" }),
  };
}

function timeAxis(width) {
  const span = view.to - view.from, most = Math.max(width / TICK_ROOM, 2);
  const step = TICK_STEPS.find((seconds) => span / seconds <= most) ?? 3600 * Math.ceil(span / most / 3600);
  const tickvals = [];
  for (let n = Math.ceil(view.from / step); n * step <= view.to; n++) tickvals.push(n * step);
  const digits = step < 0.1 ? 2 : step < 1 ? 1 : 0;
  return {
    range: [view.from, view.to], minallowed: runStart, maxallowed: runEnd, anchor: `y${PLOTS.length + 1}`,
    zeroline: false, ticks: "", automargin: false, tickangle: 0,
    tickvals, ticktext: tickvals.map((seconds) => clock(seconds, digits)),
  };
}

/** The cursor, and a frame around each source's band where it failed. */
function overlays() {
  const seconds = run.seconds[view.chosen], x = (seconds + startOf(firstRowFrom(seconds + 1e-9))) / 2;
  const shown = about.failures.filter(({ span: [from, to], subjects }) => (
    to >= view.from && from <= view.to && (view.subject === NONE || !subjects.length || subjects.includes(view.subject))));
  const frames = shown.slice(0, MOST_FRAMED).map(({ source, span }) => {
    const [top, bottom] = drawn.lanes.find((lane) => lane.source === source).span;
    return { type: "rect", x0: span[0], x1: span[1], y0: top - 1, y1: bottom + 1, line: { color: MARKS.wrong, width: 2 } };
  });
  return [...frames, { type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: INK, width: 1.5 } }];
}

function timelineLayout(width) {
  const lanesHeight = drawn.lanes.at(-1).span[1] + 2, height = lanesHeight + PLOTS.length * (CURVE + CURVE_GAP);
  const titled = drawn.lanes.filter((lane) => lane.titled);
  const names = titled.map((lane) => shortened(lane.name, Math.floor(Math.min(0.25 * width, 170) / LETTER)));
  const left = 12 + LETTER * Math.max(5, ...names.map((name) => name.length));
  const bottomOf = (plot) => (PLOTS.length - 1 - plot) * (CURVE + CURVE_GAP);
  const fixed = { fixedrange: true, zeroline: false, automargin: false };
  return {
    template: TEMPLATE, width, height: height + 34, margin: { l: left, r: 16, t: 8, b: 26 },
    xaxis: timeAxis(width - left),
    yaxis: {
      ...fixed, domain: [1 - lanesHeight / height, 1], range: [lanesHeight, -2], showgrid: false, ticks: "",
      tickvals: titled.map((lane) => lane.span[0] + BAND / 2), ticktext: names.map(plain),
    },
    ...Object.fromEntries(PLOTS.map(({ most = 1.02 }, plot) => [`yaxis${plot + 2}`, {
      ...fixed, tickformat: ".0%", nticks: 4, autorangeoptions: { clipmin: -0.02, clipmax: most },
      domain: [bottomOf(plot) / height, (bottomOf(plot) + CURVE) / height],
    }])),
    annotations: PLOTS.map(({ heading }, plot) => ({
      text: heading, x: 0, y: (bottomOf(plot) + CURVE) / height, xref: "paper", yref: "paper",
      xanchor: "left", yanchor: "bottom", showarrow: false,
    })),
    showlegend: false, shapes: overlays(), hovermode: "closest", dragmode: "zoom",
  };
}

function drawLegends() {
  const item = (colour, text, kind) => element("li", "", swatch(colour, text, kind));
  const labels = about.against?.labels ?? about.labels;
  const marks = Object.keys(MARKS).filter((mark) => drawn.lanes.some((lane) => lane.mark === mark));
  byId("legend").replaceChildren(
    ...labels.slice(0, MOST_IN_LEGEND).map((label, i) => item(labelColour(i), label)),
    ...marks.map((mark) => item(MARKS[mark], mark, "thin")),
    ...(about.failures.length ? [item(MARKS.wrong, "failure", "frame")] : []),
  );
  const curves = new Map(PLOTS.flatMap((plot) => plot.curves).map(({ name, colour }) => [colour, name]));
  curves.delete(INK);
  byId("curves").replaceChildren(...[...curves].map(([colour, name]) => item(colour, name, "thin")));
}

/** Only the overlays are redrawn, unless the span, the subject or the width has changed. */
function drawTimeline() {
  const width = timeline.clientWidth, key = `${view.from} ${view.to} ${view.subject} ${width}`;
  if (key === drawn.key) return Plotly.relayout(timeline, { shapes: overlays() });
  if (drawn.subject !== view.subject) {
    Object.assign(drawn, { subject: view.subject, lanes: layLanes() });
    for (const curve of PLOTS.flatMap((plot) => plot.curves)) {
      curve.values = tabulate(Float32Array, (i) => (isShown(i) ? curve.valueAt(i) : NaN));
    }
    drawLegends();
  }
  const first = firstRowFrom(run.seconds[rowAt(view.from)]), end = rowAt(view.to) + 1;
  const edges = split(first, end, MOST_CELLS), coarse = split(first, end, MOST_POINTS), x = edges.map(startOf);
  Object.assign(drawn, { key, edges });
  const leastRows = (SMOOTHED_INSTANTS * about.count) / instants;
  const traces = [
    ...drawn.lanes.map((lane) => ({
      type: "heatmap", x, y: lane.span, showscale: false, hoverinfo: "text",
      ...(lane.mark ? stripCells(lane, edges) : bandCells(lane, edges)),
    })),
    ...PLOTS.flatMap(({ curves, smoothed }, plot) => (
      curves.map((curve) => curveTrace(curve, `y${plot + 2}`, coarse, smoothed ? leastRows : 0)))),
  ];
  const size = Math.round((end - first) / (edges.length - 1));
  byId("extent").textContent =
    `Drag to zoom, click for a decision. A cell is ${size > 1 ? `${size} decisions` : "one decision"}.`;
  return Plotly.react(timeline, traces, timelineLayout(width), { ...PLOT_CONFIG, doubleClick: false });
}

/** The decision that a click on this point most likely means, or NONE. */
function rowUnder(point) {
  const cell = Math.max(drawn.edges.findLastIndex((edge) => edge <= rowAt(point.x)), 0);
  const [first, end] = drawn.edges.slice(cell, cell + 2);
  const row = mostNotable(first, end, drawn.lanes[point.curveNumber]?.has);
  return row === NONE ? mostNotable(first, end) : row;
}
