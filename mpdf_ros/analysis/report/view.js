// What the reader has chosen to see. All of it is in the address, so a link shows the same:
// #580&from=50&to=70&step=wrong&subject=7

const KINDS = {
  all: () => true,
  wrong: isWrong,
  "in conflict": (i) => run.conflict[i],
  different: (i) => run.differs?.[i],
  abstained: isAbstained,
  refined: (i) => run.asked.some((lane) => lane[i]),
  conceded: (i) => run.conceded.some((lane) => lane[i]),
  changed: (i) => run.changed[i],
};
const LEAST_IN_VIEW = 5;

const view = { chosen: 0, from: runStart, to: runEnd, kind: "all", subject: NONE };
const isShown = (i) => view.subject === NONE || run.subject[i] === view.subject;
const isInView = (i) => view.from <= run.seconds[i] && run.seconds[i] <= view.to;

/** The span of about this width and middle that lies within the run. */
function spanAround(middle, wanted) {
  const width = Math.min(Math.max(wanted, LEAST_IN_VIEW * usualGap), runEnd - runStart);
  const from = Math.min(Math.max(middle - width / 2, runStart), runEnd - width);
  return { from, to: from + width };
}

/** The most confident mistake, or else the least confident decision, of those that pass the test. */
function mostNotable(first, end, test = isShown) {
  const rank = (i) => (isWrong(i) ? 2000 + run.permille[i] : run.leading[i] === NONE ? 0 : 1001 - run.permille[i]);
  let best = NONE;
  for (let i = first; i < end; i++) if (test(i) && (best === NONE || rank(i) > rank(best))) best = i;
  return best;
}

/** Of the subject shown: within these seconds if it has a decision there, or else in the run. */
function notableWithin(from, to) {
  const row = mostNotable(firstRowFrom(from - 1e-6), firstRowFrom(to + 1e-6));
  return row === NONE ? mostNotable(0, about.count) : row;
}

function address() {
  const parts = new URLSearchParams();
  if (view.to - view.from < runEnd - runStart - 1e-6) {
    parts.set("from", view.from.toFixed(3));
    parts.set("to", view.to.toFixed(3));
  }
  if (view.kind !== "all") parts.set("step", view.kind);
  if (view.subject !== NONE) parts.set("subject", about.subjects[view.subject]);
  return [`#${view.chosen}`, `${parts}`].filter(Boolean).join("&");
}

/** What is left out or makes no sense is as when the page opens. */
function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const [from, to] = ["from", "to"].map((name) => Number.parseFloat(parts.get(name)));
  const zoomed = Number.isFinite(to - from) && from < to;
  Object.assign(view, zoomed ? spanAround((from + to) / 2, to - from) : spanAround(0, Infinity));
  view.kind = Object.hasOwn(KINDS, parts.get("step")) ? parts.get("step") : "all";
  view.subject = about.worstSubjects.find((s) => about.subjects[s] === parts.get("subject")) ?? NONE;
  const row = Number(location.hash.match(/^#(\d+)(&|$)/)?.[1]);
  const fallback = () => notableWithin(...(zoomed ? [from, to] : about.opening ?? [runStart, runEnd]));
  view.chosen = row < about.count && isShown(row) ? row : fallback();
}
