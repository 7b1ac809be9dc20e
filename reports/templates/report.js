"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const SHOWN = Object.keys(data.labels);
const FOLD_FROM = { dropped: 4, summarised: 4, kept: 12 };

// Children are appended as nodes or as text, never as markup, so a conversation's text stays text.
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(child => child));
  return element;
}

async function inflate(packed) {
  const bytes = Uint8Array.from(atob(packed), character => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024, sign = bits >> 15 ? -1 : 1;
  return exponent === 31 ? NaN : sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

const score = (arm, metric) => arm.scores[metric]?.toFixed(2) ?? "unscored";
const metricsOf = arm => SHOWN.filter(metric => metric in arm.scores || metric in arm.unscored);
const nameOf = item => `${data.conversations[item.conversation].id}/${item.id}`;

function questionOf(item) {
  if (item.asked || !data.hasText) return item.question ?? nameOf(item);
  const earlier = data.conversations[item.conversation].messages.slice(0, item.position);
  const text = earlier.findLast(([role]) => role === "user")?.[2] ?? nameOf(item);
  return text.length > 240 ? `${text.slice(0, 240)}…` : text;
}

function losses(item) {
  return metricsOf(item.pruned)
    .filter(metric => item.pruned.scores[metric] < item.full.scores[metric])
    .flatMap(metric => [make("span", { class: "chip lost" },
      `${data.labels[metric]} ${score(item.full, metric)} → ${score(item.pruned, metric)}`), " "]);
}

function caseList(row) {
  const cell = data.cells[row];
  const chooser = make("select", { id: "cell" }, data.cells.map((c, index) => make("option", { value: index }, c.label)));
  chooser.value = row;
  chooser.onchange = () => { location.hash = `cases/${chooser.value}`; };
  const count = cell.losing
    ? `${cell.losing} of its cases score below no pruning. The worst come first.`
    : `None of its cases scores below no pruning.${cell.cases.length ? " Here are a few." : ""}`;
  return [
    make("h1", { tabindex: -1 }, `Worst cases of ${cell.label}`),
    make("p", { class: "controls" }, make("label", {}, "Cell ", chooser), count),
    ...cell.cases.map((item, index) => make("a", { class: "card", href: `#cases/${row}/${index}` },
      make("h3", {}, questionOf(item)),
      make("p", {}, losses(item), item.notes.join(" ")),
      make("small", {}, `${item.kind.replaceAll("_", " ")} · ${nameOf(item)}`))),
  ];
}

function answerCard(title, arm) {
  const size = arm.scores.tokens === undefined ? "" : `, ${arm.scores.tokens.toLocaleString("en")} tokens`;
  return make("div", { class: "card" },
    make("small", {}, title + size),
    arm.answer && make("p", { class: "text answer" }, make("strong", {}, arm.answer)),
    metricsOf(arm).map(metric => make("p", {}, `${data.labels[metric]} ${score(arm, metric)} `,
      make("span", { class: "quiet" }, arm.unscored[metric] ?? arm.reasons?.[metric]))));
}

// Neighbours with the same fate form a run. An evidence message stands alone.
function runsOf(marks) {
  const runs = [];
  for (const mark of marks) {
    const last = runs.at(-1);
    if (last && !mark.evidence && !last[0].evidence && last[0].action === mark.action) last.push(mark);
    else runs.push([mark]);
  }
  return runs;
}

const classOf = mark => `${mark.action}${mark.evidence ? " evidence" : ""}`;

function messageBlock(mark) {
  const [role, name, text] = mark.message;
  const scored = Number.isFinite(mark.score) ? ` · score ${mark.score.toFixed(2)}` : "";
  return make("div", { class: `message ${classOf(mark)}`, id: `message-${mark.index + 1}`, tabindex: -1 },
    make("small", {}, mark.evidence && make("strong", {}, "Evidence · "),
      `${mark.index + 1} · ${name ?? role} · `, make("strong", {}, mark.action), `: ${mark.reason}${scored}`),
    make("div", { class: "text" }, text));
}

function runBlock(run) {
  if (run.length < (FOLD_FROM[run[0].action] ?? 4)) return run.map(messageBlock);
  const span = `${run[0].index + 1} to ${run.at(-1).index + 1}`;
  const fold = make("details", { class: run[0].action }, make("summary", {}, `${run.length} messages ${run[0].action} (${span})`));
  fold.addEventListener("toggle", () => run.forEach(mark => fold.append(messageBlock(mark))), { once: true });
  return [fold];
}

async function marksOf(item) {
  const decisions = item.decisions && new Uint8Array(await inflate(item.decisions));
  const scores = item.messageScores && new Uint16Array(await inflate(item.messageScores));
  return data.conversations[item.conversation].messages.slice(0, item.position).map((message, index) => {
    const [action, reason] = decisions ? data.reasons[decisions[index]] : ["undecided", "the pruner returned nothing"];
    return { message, index, action, reason, score: scores && fromHalf(scores[index]), evidence: item.evidence.includes(index) };
  });
}

async function caseView(row, index) {
  const cell = data.cells[row], item = cell.cases[index], system = data.conversations[item.conversation].system;
  const marks = await marksOf(item), runs = runsOf(marks);
  const kept = marks.filter(mark => mark.action === "kept").length;
  const fact = (title, values) => values?.length && make("p", { class: "text" }, make("span", { class: "quiet" }, title), values.join(" | "));
  const extra = (title, text) => text && make("div", { class: "message kept" }, make("small", {}, title), make("div", { class: "text" }, text));
  return [
    make("p", {}, make("a", { href: `#cases/${row}` }, `← Worst cases of ${cell.label}`),
      index + 1 < cell.cases.length && [" · ", make("a", { href: `#cases/${row}/${index + 1}` }, "Next case")]),
    make("h1", { tabindex: -1, class: "text" }, questionOf(item)),
    fact(item.asked ? "Reference answer: " : "Recorded next step: ", item.references),
    fact("Values it needs: ", item.state),
    ...item.notes.map(note => make("p", { class: "note" }, note)),
    make("div", { class: "pair" }, answerCard("No pruning", item.full), answerCard(cell.label, item.pruned)),
    make("h2", {}, `${nameOf(item)}: ${kept} of ${marks.length} messages kept`),
    make("p", { class: "controls" }, marks.filter(mark => mark.evidence).map(mark =>
      make("a", { href: `#cases/${row}/${index}/${mark.index + 1}`, class: `jump ${mark.action}` },
        `Evidence in message ${mark.index + 1}: ${mark.action}`))),
    make("div", { class: "strip", "aria-hidden": true }, runs.map(run => {
      const piece = make("span", { class: classOf(run[0]) });
      piece.style.flex = `${run.length} 0 0`;
      return piece;
    })),
    make("small", {}, `From first message to last. Blue is kept, grey is dropped, and amber marks the evidence.${
      data.hasText ? "" : " This report leaves the text out."}`),
    extra("System prompt · kept", system),
    ...runs.flatMap(runBlock),
    ...(item.added ?? []).map(text => extra("Added by the pruner", text)),
  ];
}

let drawn = null;

async function route() {
  const hash = location.hash.slice(1), [name, row, index, message] = hash.split("/");
  const section = document.getElementById(`view-${name}`) ?? document.getElementById("view-overview");
  const choosing = document.activeElement?.id === "cell";
  if (name === "cases" && drawn !== `${row}/${index}`) {
    const known = data.cells[+row] ? +row : 0;
    const parts = data.cells[known].cases[+index] ? await caseView(known, +index) : caseList(known);
    if (hash !== location.hash.slice(1)) return;
    section.replaceChildren(...parts.filter(part => part));
    drawn = `${row}/${index}`;
  }
  for (const other of document.querySelectorAll("section")) other.hidden = other !== section;
  document.body.dataset.view = section.dataset.view;
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash.slice(1).split("/")[0] === section.dataset.view) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  const target = document.getElementById(message ? `message-${message}` : hash);
  (target ?? (choosing && section.querySelector("#cell") || section.querySelector("h1"))).focus({ preventScroll: true });
  if (target) target.scrollIntoView({ block: message ? "center" : "start" });
  else scrollTo(0, 0);
}

function sortBy(heading) {
  const table = heading.closest("table"), sign = heading.ariaSort === "descending" ? 1 : -1;
  const keyOf = row => {
    const cell = row.cells[heading.cellIndex];
    return "value" in cell.dataset ? parseFloat(cell.dataset.value) : cell.textContent;
  };
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const a = keyOf(first), b = keyOf(second);
    if (typeof a === "string") return sign * a.localeCompare(b, "en", { numeric: true });
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b);
  });
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

function showBreakdowns() {
  const metric = document.getElementById("breakdown-metric").value;
  for (const table of document.querySelectorAll("[data-metric]")) table.hidden = table.dataset.metric !== metric;
  document.body.classList.toggle("every-cell", document.getElementById("every-cell").checked);
}

for (const button of document.querySelectorAll(".sortable th button")) button.onclick = () => sortBy(button.parentElement);
for (const id of ["breakdown-metric", "every-cell"]) document.getElementById(id).onchange = showBreakdowns;
addEventListener("hashchange", route);
showBreakdowns();
route();
