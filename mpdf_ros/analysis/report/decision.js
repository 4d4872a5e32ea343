// The panel that shows one decision and its rounds.

const VERBS = ["persisted", "refined", "conceded"];

const labelled = (label, labels = about.labels) => swatch(labelColour(label), labels[label]);
const faint = (text) => element("span", "faint", text);
const tableRow = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));

/** So that a line breaks at a space, and not after the dashes of an option. */
const unbroken = (text) => text.split(" ").flatMap((word) => [element("span", "", word), " "]).slice(0, -1);

function answer(row) {
  const status = about.statuses[run.status[row]], label = run.label[row];
  const confidence = `${(run.permille[row] / 10).toFixed(1)}%`, reason = about.words[run.reason[row]];
  const headline = isAbstained(row)
    ? ["Abstained", ...(label === NONE ? [] : [", so ", labelled(label)])]
    : [labelled(label), ...(reason === "vote" ? [faint(` at ${confidence}`)] : [])];
  const why = reason === "vote" || reason === status ? "" : ` (${reason})`;
  const how = { decided: reason === "vote" ? "By the vote" : "By a rule", operator: "By the operator", abstained: "Not acted on" };
  return [element("p", "answer", ...headline), element("p", "", `${how[status]}${why}. `, outcome(row))];
}

function subject(row) {
  const key = about.subjects[run.subject[row]];
  return key ? [element("p", "subject", faint(about.pictures ? "Object " : "Subject "), element("b", "", key))] : [];
}

function oldLogic(row) {
  if (!about.against) return [];
  const said = run.theirs[row] === NONE ? faint("nothing") : labelled(run.theirs[row], about.against.labels);
  return [element("p", "against", `${about.against.topic} said `, said, run.differs[row] ? ", which differs." : ".")];
}

/** It is about the source over a stretch of time, and not about this answer. */
function healthNote(source, row) {
  const state = run.health[source][row];
  if (!state) return [];
  const note = element("span", "health", `health: ${about.words[state]}`);
  note.title = "How the source has been doing lately. It may still be right here.";
  return [" ", note];
}

function outcome(row) {
  if (run.truth[row] === NONE) return faint("No outcome.");
  const truth = `truth was ${about.labels[run.truth[row]]}.`;
  if (isAbstained(row)) return `The ${truth}`;
  return isWrong(row) ? element("b", "wrong", `Wrong: the ${truth}`) : element("b", "right", "Right.");
}

/** Where no outcome was learned from, the worth is only the stated confidence again. */
function opinions(row) {
  const table = element("table", "opinions");
  const addRow = (tag, ...cells) => table.append(tableRow(tag, ...cells.slice(0, about.learns ? 4 : 3)));
  addRow("th", "Source", "Said", "Stated", "Worth");
  const add = (name, channel) => addRow(
    "td", name, labelled(run.said[channel][row]), `${run.stated[channel][row]}%`, `${run.worth[channel][row]}%`,
  );
  about.sources.forEach((source, s) => {
    const name = element("span", "", swatch(about.sourceColours[s], source, "thin"), ...healthNote(s, row));
    if (run.said[s][row] === NONE) addRow("td", name, faint("no opinion"), "", "");
    else add(name, s);
    if (run.said[sourceCount + s][row] !== NONE) add(faint("↳ refined"), sourceCount + s);
    else if (run.asked[s][row]) addRow("td", faint("↳ refined"), faint("not in time"), "", "");
  });
  return table;
}

function rounds(row) {
  const items = run.round_leading.flatMap((leading, number) => {
    if (leading[row] === NONE) return [];
    const deeds = VERBS.flatMap((verb, action) => {
      const names = about.sources.filter((_, s) => run.actions[number * sourceCount + s][row] === action);
      return names.length ? [element("div", action ? "" : "faint", `${names.join(", ")} `, element(action ? "b" : "span", "", verb))] : [];
    });
    const standing = ["The vote stood at ", labelled(leading[row]), ` ${run.round_confidence[number][row]}%`];
    return [element("li", "", ...standing, ...deeds.reverse())];
  });
  return items.length ? element("ol", "", ...items) : element("p", "faint", "None was needed, or none was possible.");
}

function decisive(row) {
  const voters = about.sources.flatMap((_, s) => (run.said[s][row] !== NONE && !run.conceded[s][row] ? [s] : []));
  if (voters.length < 2 || about.words[run.reason[row]].startsWith("veto")) return [];
  const items = voters.filter((s) => run.without[s][row] !== run.leading[row]).map((s) =>
    element("li", "", `Without ${about.sources[s]}: `, labelled(run.without[s][row])));
  const body = items.length ? element("ul", "", ...items) : element("p", "faint", "No one source.");
  return [element("h4", "", "Who tipped it"), body];
}

function showDecision(row) {
  const moment = about.loops ? `--at ${clock(run.seconds[row])}` : `--stamp ${run.stamp_ns[row]}`;
  const command = [about.command, moment, about.subjectOptions[run.subject[row]]].filter(Boolean).join(" ");
  byId("when").textContent = `Decision at ${clock(run.seconds[row])}`;
  byId("decision").replaceChildren(
    ...subject(row), ...answer(row), ...oldLogic(row), element("h4", "", "Who said what"), opinions(row),
    ...(about.deliberates ? [element("h4", "", "Rounds"), rounds(row), ...decisive(row)] : []),
    element("h4", "", "The whole story"), element("code", "", ...unbroken(command)),
  );
}
