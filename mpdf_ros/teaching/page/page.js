// Going through the moments, by keys and buttons.

const FRAME_MS = 300, MANY_LABELS = 10;
const MIDDLE = question.stepsMs.indexOf(0);

let step = MIDDLE, player = null, unsaved = false;

const atEnd = () => progress.place === moments.length;
const answerName = (answer) => (answer === SKIPPED ? "cannot tell" : labels[answer] ?? "not answered");

function show() {
  const { place, answers } = progress;
  const skipped = answers.filter((answer) => answer === SKIPPED).length;
  const open = answers.filter((answer) => answer === null).length;
  const summary = `${moments.length - skipped - open} labelled, ${skipped} skipped, ${open} to go`;
  byId("place").textContent = atEnd() ? "The end" : `Moment ${place + 1} of ${moments.length}`;
  const time = atEnd() ? "" : ` at ${question.seconds[place].toFixed(1)} s`;
  byId("about").textContent = `${question.recording}${time} · ${summary}`;
  byId("summary").textContent = summary;
  byId("subject").textContent = hasSubjects && !atEnd() ? ` of “${moments[place].subject}”` : "";
  byId("moment").hidden = atEnd();
  byId("end").hidden = !atEnd();
  byId("back").disabled = place === 0;
  byId("forward").disabled = atEnd();
  for (const button of byId("choices").children) button.disabled = atEnd();
  answers.forEach((answer, i) => {
    const button = byId("progress").children[i];
    button.style.background = answer === null ? "#dde3ec" : answer === SKIPPED ? "#94a3b8" : labelColour(answer);
    button.title = `Moment ${i + 1}: ${answerName(answer)}`;
  });
  press(byId("progress"), place);
  press(byId("choices"), answers[place]);
  if (!atEnd()) showSources(moments[place]);
  stopAt(MIDDLE);
}

function showStep(next) {
  step = clamp(next, question.stepsMs.length - 1);
  if (atEnd()) return;
  press(byId("steps"), step);
  showViews(progress.place, question.stepsMs[step]);
  moveCursor(question.stepsMs[step]);
}

function stopAt(next) {
  clearInterval(player);
  player = null;
  showStep(next);
}

/** Once through, and back to the moment, since that is what the answer is about. */
function play() {
  if (player) return stopAt(MIDDLE);
  showStep(0);
  player = setInterval(() => (step + 1 < question.stepsMs.length ? showStep(step + 1) : stopAt(MIDDLE)), FRAME_MS);
}

function zoom(by) {
  const most = RING_STEPS_CM.length;
  scanZoom = clamp(scanZoom + by + most, 2 * most) - most;
  showStep(step);
}

function go(place) {
  progress.place = clamp(place, moments.length);
  byId("unkept").hidden = keep();
  show();
}

function answer(label) {
  if (atEnd()) return;
  progress.answers[progress.place] = label;
  unsaved = true;
  byId("status").textContent = `Moment ${progress.place + 1}: ${answerName(label)}`;
  go(progress.place + 1);
}

function save() {
  saveCsv();
  unsaved = false;
  byId("status").textContent = "truth.csv is in your downloads";
}

const back = () => go(progress.place - 1), forward = () => go(progress.place + 1);
const BUTTONS = { back, forward, save, play, finish: save, "zoom-in": () => zoom(-1), "zoom-out": () => zoom(1) };
const REPEATING_KEYS = new Map([
  ["arrowleft", back], ["backspace", back], ["arrowright", forward],
  [",", () => stopAt(step - 1)], [".", () => stopAt(step + 1)],
  ["+", () => zoom(-1)], ["=", () => zoom(-1)], ["-", () => zoom(1)],
]);
/** One of these that is held down acts once, or it would answer moments unseen. */
const SINGLE_KEYS = new Map([
  ...labelKeys.map((key, label) => [key, () => answer(label)]),
  [" ", () => answer(SKIPPED)], ["enter", () => (atEnd() ? save() : play())], ["ctrl s", save],
]);

function onKey(event) {
  const key = (event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key.toLowerCase();
  const action = REPEATING_KEYS.get(key) ?? SINGLE_KEYS.get(key);
  const pressesButton = event.target.matches("button") && [" ", "enter"].includes(key);
  if (!action || event.altKey || pressesButton) return;
  event.preventDefault();
  if (!event.repeat || REPEATING_KEYS.has(key)) action();
}

function choice(label, key, ...name) {
  return element("button", { onclick: () => answer(label) }, key ? element("kbd", {}, key) : "", ...name);
}

document.title = `${question.recording} · mpdf label`;
byId("choices").append(
  ...labelKeys.map((key, label) => choice(label, key, ...namedLabel(label))),
  choice(SKIPPED, "Space", answerName(SKIPPED)),
);
byId("choices").classList.toggle("many", labels.length > MANY_LABELS);
byId("progress").append(...moments.map((_, i) => element("button", { onclick: () => go(i), tabIndex: -1 })));
byId("steps").append(...question.stepsMs.map((ms, i) => element("button", { onclick: () => stopAt(i) }, ms ? seconds(ms) : "the moment")));
byId("seen").hidden = !question.views.length;
byId("zoom-in").hidden = byId("zoom-out").hidden = !question.views.some(isScan);
for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;

document.addEventListener("keydown", onKey);
addEventListener("resize", () => showStep(step));
// A clicked button must not take the focus, or Space would press it again instead of skipping.
document.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
// The same page in another tab would otherwise write its older answers over these.
addEventListener("storage", (event) => event.key === STORAGE_KEY && (restore(), show()));
addEventListener("beforeunload", (event) => unsaved && !byId("unkept").hidden && event.preventDefault());

restore();
go(progress.place);
document.body.dataset.ready = "";
