// Wires the page together. Whatever the reader does changes `view`, and the page is drawn from that.

const ZOOM = 4;
const kindMenu = byId("kind"), subjectMenu = byId("subject");
let keyRepeats = false;  // browsers refuse an address that changes that often

function fillKinds() {
  const options = Object.entries(KINDS).flatMap(([name, test]) => {
    const count = run.status.reduce((sum, _, i) => sum + (isShown(i) && test(i) ? 1 : 0), 0);
    return count || name === view.kind ? [new Option(`${name} (${count.toLocaleString("en")})`, name)] : [];
  });
  kindMenu.replaceChildren(...options);
}

function show(change = {}) {
  Object.assign(view, change);
  if (!keyRepeats) history.replaceState(null, "", address());
  if (drawn.subject !== view.subject || ![...kindMenu.options].some(({ value }) => value === view.kind)) fillKinds();
  kindMenu.value = view.kind;
  subjectMenu.value = view.subject;
  showDecision(view.chosen);
  if (about.pictures) showPicture(view.chosen);
  return drawTimeline();
}

function choose(row) {
  if (row === NONE) return;
  show({ chosen: row, ...(!isInView(row) && spanAround(run.seconds[row], view.to - view.from)) });
}

function step(direction) {
  for (let row = view.chosen + direction; row >= 0 && row < about.count; row += direction) {
    if (isShown(row) && KINDS[view.kind](row)) return choose(row);
  }
}

/** Around the chosen decision, which keeps its place, or around the middle if that is out of view. */
function zoom(factor) {
  const middle = (view.from + view.to) / 2, pivot = isInView(view.chosen) ? run.seconds[view.chosen] : middle;
  show(spanAround(pivot + (middle - pivot) * factor, (view.to - view.from) * factor));
}

function chooseSubject(subject) {
  view.subject = subject;
  const seconds = run.seconds[view.chosen];
  choose(isShown(view.chosen) ? view.chosen : mostNotable(0, about.count, nearestTo(seconds)));
}

/** A test that passes the shown decisions that are nearest to this time. */
function nearestTo(seconds) {
  const distance = (i) => (isShown(i) ? Math.abs(run.seconds[i] - seconds) : Infinity);
  const least = run.status.reduce((found, _, i) => Math.min(found, distance(i)), Infinity);
  return (i) => distance(i) === least;
}

/** A double click begins as a click, so what that one chose is undone. */
function listenToTimeline() {
  let presses = 0, chosenBefore = view.chosen;
  timeline.addEventListener("mousedown", (event) => {
    presses = event.detail;
    if (presses === 1) chosenBefore = view.chosen;
  }, { capture: true });
  document.addEventListener("mouseup", () => {
    if (presses === 2) setTimeout(() => show({ chosen: chosenBefore, ...spanAround(0, Infinity) }));
    setTimeout(() => { presses = 0; });
  }, { capture: true });
  timeline.on("plotly_click", ({ points }) => presses < 2 && choose(rowUnder(points[0])));
  timeline.on("plotly_relayout", (change) => {
    const from = change["xaxis.range[0]"] ?? view.from, to = change["xaxis.range[1]"] ?? view.to;
    if (from === view.from && to === view.to) return;
    drawn.key = "";  // plotly has moved the axis, even if the span comes out as it was
    show(spanAround((from + to) / 2, to - from));
  });
}

function listenToControls() {
  const buttons = {
    "zoom-in": () => zoom(1 / ZOOM),
    "zoom-out": () => zoom(ZOOM),
    "zoom-all": () => show(spanAround(0, Infinity)),
    previous: () => step(-1),
    next: () => step(1),
  };
  for (const [id, act] of Object.entries(buttons)) byId(id).addEventListener("click", act);
  kindMenu.addEventListener("change", () => show({ kind: kindMenu.value }));
  subjectMenu.addEventListener("change", () => chooseSubject(Number(subjectMenu.value)));
  document.addEventListener("keydown", (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction && !event.altKey && !event.metaKey) {
      event.preventDefault();
      keyRepeats = event.repeat;
      step(direction);
    }
  });
  document.addEventListener("keyup", () => {
    if (!keyRepeats) return;
    keyRepeats = false;
    show();
  });
  window.addEventListener("hashchange", () => {
    readAddress();
    show();
    timeline.scrollIntoView({ block: "nearest" });
  });
}

/** Plotly's own resizing forgets the height that it was given. */
function whenResized(box, redraw) {
  let width = box.clientWidth;
  new ResizeObserver(() => {
    if (box.clientWidth && box.clientWidth !== width) requestAnimationFrame(() => redraw(box.clientWidth));
    width = box.clientWidth;
  }).observe(box);
}

async function drawChart(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  whenResized(chart, (width) => Plotly.relayout(chart, { width }));
  await Plotly.newPlot(chart, data, { template: TEMPLATE, width: chart.clientWidth, ...layout }, PLOT_CONFIG);
}

const byName = new Intl.Collator("en", { numeric: true });
const subjectOptions = about.worstSubjects.map((subject) => new Option(about.subjects[subject], subject));
subjectMenu.append(new Option("all subjects", NONE), ...subjectOptions.sort((a, b) => byName.compare(a.text, b.text)));
subjectMenu.hidden = subjectOptions.length < 2;
readAddress();
whenResized(timeline, () => show());
await show();
listenToTimeline();
listenToControls();
for (const chart of document.querySelectorAll(".chart")) {
  await new Promise((resume) => setTimeout(resume));  // the timeline stays usable meanwhile
  await drawChart(chart);
}
document.body.dataset.ready = "true";
