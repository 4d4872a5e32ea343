// What each source said at the moment, and a strip of the seconds around it.

const SOLE_CELL_MS = 100;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Its units are milliseconds across, and percent up. */
function strip(times, lane) {
  const gaps = times.slice(1).map((ms, i) => ms - times[i]).sort((a, b) => a - b);
  const width = gaps[gaps.length >> 1] || SOLE_CELL_MS;
  const bars = times.flatMap((ms, i) => {
    const label = lane.labels[i], height = lane.percents[i];
    const title = shape("title", {}, `${seconds(ms, 1)}: ${labels[label]} ${height}%`);
    return height ? shape("rect", { x: ms - width / 2, y: 100 - height, width, height, fill: labelColour(label) }, title) : [];
  });
  const half = question.aroundMs + SOLE_CELL_MS / 2;
  const frame = { viewBox: `${-half} 0 ${2 * half} 100`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
  return shape("svg", frame, ...bars, shape("line", { class: "cursor", y2: 100 }), shape("line", { y2: 100 }));
}

function laneRow(name, times, lane) {
  const said = lane.said.filter(([, percent]) => percent)
    .map(([label, percent]) => element("span", { className: "said" }, ...namedLabel(label), ` ${percent}%`));
  if (!said.length) said.push(element("span", { className: "note" }, "no opinion"));
  return [element("div", { className: "source" }, element("b", {}, name), " ", ...said), strip(times, lane)];
}

function showSources({ ms, lanes }) {
  const rows = question.sources.flatMap((name, s) => {
    const refined = lanes[question.sources.length + s];
    return [...laneRow(name, ms, lanes[s]), ...(refined.percents.some(Boolean) ? laneRow("↳ refined", ms, refined) : [])];
  });
  const marks = [seconds(-question.aroundMs), "the moment", seconds(question.aroundMs)];
  const axis = element("div", { className: "axis note" }, ...marks.map((mark) => element("span", {}, mark)));
  byId("sources").replaceChildren(axis, ...rows);
}

function moveCursor(ms) {
  for (const line of document.querySelectorAll(".cursor")) line.setAttribute("transform", `translate(${ms})`);
}
