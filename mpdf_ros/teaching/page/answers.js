// The answers: kept in the browser, and saved as a CSV. Each is a label's number, SKIPPED or null.

const SKIPPED = labels.length;
const STORAGE_KEY = `mpdf-label-${question.id}`;

/** `place` is the moment on show. One past the last is the closing screen. */
const progress = { place: 0, answers: moments.map(() => null) };

function restore() {
  try {
    const { place, answers } = JSON.parse(localStorage.getItem(STORAGE_KEY));
    const upTo = (number, most) => (Number.isInteger(number) && number >= 0 && number <= most ? number : null);
    progress.answers = moments.map((_, i) => upTo(answers[i], SKIPPED));
    progress.place = upTo(place, moments.length) ?? 0;
  } catch {
    // Nothing is kept yet, or storage is refused, which `keep` reports.
  }
}

/** Whether the browser took them. */
function keep() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(progress));
    return true;
  } catch {
    return false;
  }
}

/** A tab keeps a spreadsheet from running a cell as a formula, and the truth reader strips it. */
function csvCell(cell) {
  const text = /^\s*[=+\-@]/.test(cell) ? `\t${cell}` : cell;
  return /^[\w ]*$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`;
}

function saveCsv() {
  const row = (stamp, subject, label) => `${[stamp, ...(hasSubjects ? [subject] : []), label].map(csvCell).join(",")}\n`;
  const rows = moments.map(({ stamp, subject }, i) => row(stamp, subject, labels[progress.answers[i]] ?? ""));
  const text = [row("stamp_ns", "subject", "label"), ...rows].join("");
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // without it Excel does not read UTF-8
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  element("a", { href, download: "truth.csv" }).click();
}
