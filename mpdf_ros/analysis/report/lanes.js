// The timeline's lanes. A band shows labels. A strip shows where something happened, and is left
// out if it never did. Both are drawn in cells, each of one instant or of several neighbours.

const BAND = 22, STRIP = 7, GAP = 9, MOST_SUBJECT_BANDS = 12;
const HIDDEN = -2;  // in place of a lane's value, where a decision is on another subject
const HOLD_S = 0.5;  // how long a band goes on through cells that hold only other subjects
const MARKS = {
  wrong: "#dc2626", abstained: "#f2b01e", different: "#c026d3", "odd one out": "#0f172a",
  refined: "#22b8e6", conceded: "#a8a29e", "health warning": "#b45309",
};

function layLanes() {
  const lanes = [], mixed = view.subject === NONE && about.worstSubjects.length > 1;
  const graded = run.truth.some((label) => label !== NONE);
  let top = 0;
  const add = (lane, height) => {
    top += lane.titled && lanes.length ? GAP : 0;
    lanes.push({ ...lane, span: [top, top + height - 1] });
    top += height;
  };
  const band = (name, said, { has = isShown, ...more } = {}) => {
    const values = tabulate(Int16Array, (i) => (has(i) ? said[i] : HIDDEN));
    add({ name, values, has, labels: about.labels, titled: true, ...more }, BAND);
  };
  const strip = (name, mark, happened, more = {}) => {
    const values = tabulate(Int16Array, (i) => (isShown(i) ? Boolean(happened(i)) : HIDDEN));
    if (more.titled || values.includes(1)) add({ name, mark, values, has: (i) => values[i] === 1, ...more }, more.height ?? STRIP);
  };
  const tall = { titled: true, height: BAND };

  if (mixed) {
    for (const s of about.worstSubjects.slice(0, MOST_SUBJECT_BANDS)) {
      band(about.subjects[s], run.label, { has: (i) => run.subject[i] === s });
      strip(about.subjects[s], "wrong", (i) => run.subject[i] === s && isWrong(i));
    }
    if (graded && about.worstSubjects.length > MOST_SUBJECT_BANDS) strip("all subjects", "wrong", isWrong, tall);
  } else {
    if (graded) band("truth", run.truth);
    band("decision", run.label);
    strip("decision", "wrong", isWrong, { height: 2 * STRIP });
    strip("decision", "abstained", isAbstained);
    if (about.against) band(about.against.topic, run.theirs, { labels: about.against.labels });
  }
  if (about.against) strip(about.against.topic, "different", KINDS.different, mixed ? tall : {});
  about.sources.forEach((name, source) => {
    if (!mixed) band(name, run.said[source], { source });
    if (mixed || !graded) strip(name, "odd one out", (i) => run.odd[source][i], mixed ? { ...tall, source } : {});
    strip(name, "refined", (i) => run.asked[source][i]);
    strip(name, "conceded", (i) => run.conceded[source][i]);
    strip(name, "health warning", (i) => run.health[source][i], { word: (i) => about.words[run.health[source][i]] });
  });
  return lanes;
}

/** The first row of each cell, and then the end. The decisions of one instant stay together. */
function split(first, end, most) {
  const size = Math.ceil((end - first) / most), edges = [];
  for (let row = first; row < end; row = firstRowFrom(run.seconds[Math.min(row + size, end) - 1] + 1e-9)) edges.push(row);
  return [...edges, end];
}

const eachCell = (edges, summarise) => edges.slice(1).map((end, cell) => summarise(edges[cell], end));

function bandCells(lane, edges) {
  const counts = new Int32Array(lane.labels.length), last = lane.labels.length - 1;
  const { values } = lane;
  let latest = NONE;
  const cells = eachCell(edges, (first, end) => {
    let label = NONE, most = 0, rows = 0;
    counts.fill(0);
    for (let i = first; i < end; i++) {
      const said = values[i];
      if (said === HIDDEN) continue;
      rows++;
      latest = i;
      if (said !== NONE && ++counts[said] > most) { label = said; most++; }
    }
    if (!rows && latest !== NONE && run.seconds[first] - run.seconds[latest] < HOLD_S) label = values[latest];
    const words = label === NONE ? "nothing" : (most < rows ? "mostly " : "") + lane.labels[label];
    return { z: label === NONE ? null : label, text: plain(`${lane.name}: ${words}`) };
  });
  return {
    z: [cells.map((cell) => cell.z)], text: [cells.map((cell) => cell.text)],
    zmin: 0, zmax: last, colorscale: lane.labels.map((_, label) => [label / last, labelColour(label)]),
  };
}

/** One occurrence in a cell of hundreds still shows, faintly. */
function stripCells(lane, edges) {
  const { values } = lane;
  const cells = eachCell(edges, (first, end) => {
    let count = 0, shown = 0, last = first;
    for (let i = first; i < end; i++) {
      if (values[i] !== HIDDEN) shown++;
      if (values[i] === 1) { count++; last = i; }
    }
    const what = count && lane.word ? lane.word(last) : lane.mark;
    return { z: Math.sqrt(count / shown) || null, text: plain(`${lane.name}: ${what} in ${count} of ${shown}`) };
  });
  return {
    z: [cells.map((cell) => cell.z)], text: [cells.map((cell) => cell.text)],
    zmin: -0.4, zmax: 1, colorscale: [[0, "#ffffff"], [1, MARKS[lane.mark]]],
  };
}
