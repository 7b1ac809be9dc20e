const FOLD_FROM = { kept: 12 }, MESSAGES_AT_ONCE = 200;

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024, sign = bits >> 15 ? -1 : 1;
  return exponent === 31 ? NaN : sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

const score = (arm, metric) => arm.scores[metric]?.toFixed(2) ?? "unscored";
const metricsOf = arm => Object.keys(data.labels).filter(metric => metric in arm.scores || metric in arm.unscored);
const isWorse = (metric, now, before) => data.lowerIsBetter.includes(metric) ? now > before : now < before;

const kindOf = item => [item.kind.replaceAll("_", " "), data.kinds[item.kind]].filter(Boolean).join(": ");
const highlighted = ([before, value, after]) => [before, make("mark", {}, value), after];

function titleOf(item, probe) {
  if (item.asked || !data.hasText) return item.question || probeName(probe);
  const text = item.references[0] ?? stretchOf(probe).messages[item.position]?.[2] ?? probeName(probe);
  return `The step at message ${item.position + 1}: ${text.length > 160 ? `${text.slice(0, 160)}…` : text}`;
}

function losses(item) {
  return metricsOf(item.pruned)
    .filter(metric => isWorse(metric, item.pruned.scores[metric], item.full.scores[metric]))
    .map(metric => [make("span", { class: "chip lost" },
      `${data.labels[metric]} ${score(item.full, metric)} → ${score(item.pruned, metric)}`), " "]);
}

function caseList(row) {
  const cell = data.cells[row];
  const extent = cell.losing > cell.worst.length ? `Here are the worst ${cell.worst.length}.` : "The worst come first.";
  const lost = cell.losing ? `Cases that score below no pruning: ${whole(cell.losing)}. ${extent}` : "None of its scored cases is below no pruning.";
  return [
    heading(`Worst cases of ${cell.label}`),
    make("p", { class: "controls" }, chooser("cell", "Setting", cellLabels, row, value => `cases/${value}`), lost),
    cell.unscored && make("p", { class: "note" }, `${cell.unscored} unscored: ${cell.why}`),
    ...cell.worst.map((probe, index) => {
      const item = stretchOf(probe).cases[`${row}/${probe}`];
      return make("a", { class: "card", href: `#cases/${row}/${index}` },
        make("h3", {}, titleOf(item, probe)),
        make("p", {}, losses(item), item.notes.join(" ")),
        make("small", {}, `${kindOf(item)} · ${probeName(probe)}`));
    }),
  ];
}

function answerCard(title, arm) {
  const size = arm.scores.tokens === undefined ? "" : `, ${whole(arm.scores.tokens)} tokens`;
  return make("div", { class: "card" },
    make("small", {}, title + size),
    arm.answer && make("p", { class: "text answer" }, make("strong", {}, arm.answer)),
    metricsOf(arm).map(metric => make("p", { title: data.meanings[metric] }, `${data.labels[metric]} ${score(arm, metric)} `,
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
    make("div", { class: "text" }, marked(text ?? "", mark.needed)));
}

// With the needed value marked. Where the page has cut the message before it, its excerpt follows.
function marked(text, excerpt) {
  if (!excerpt) return text;
  const start = text.indexOf(excerpt[0] + excerpt[1]);
  if (start < 0) return [text, "\n… ", ...highlighted(excerpt)];
  const at = start + excerpt[0].length;
  return highlighted([text.slice(0, at), excerpt[1], text.slice(at + excerpt[1].length)]);
}

function fold(title, kind, fill) {
  const details = make("details", { class: kind }, make("summary", {}, title));
  details.addEventListener("toggle", () => details.append(...fill()), { once: true });
  return details;
}

const spanOf = marks => `${marks[0].index + 1} to ${marks.at(-1).index + 1}`;

function runBlock(run) {
  if (run.length < (FOLD_FROM[run[0].action] ?? 4)) return run.map(messageBlock);
  return [fold(`${run.length} messages ${run[0].action} (${spanOf(run)})`, run[0].action, () => run.map(messageBlock))];
}

// An agent's history alternates between kept and cleared for thousands of messages, so only the evidence stays open.
function historyBlocks(marks) {
  if (runsOf(marks).length <= MESSAGES_AT_ONCE / 4) return runsOf(marks).flatMap(runBlock);
  const blocks = [];
  for (let start = 0, end; start < marks.length; start = end) {
    for (end = start + 1; !marks[start].evidence && end < marks.length && end - start < MESSAGES_AT_ONCE && !marks[end].evidence;) end++;
    const some = marks.slice(start, end), kept = some.filter(mark => mark.action === "kept").length;
    blocks.push(some.length === 1 ? messageBlock(some[0]) : fold(`Messages ${spanOf(some)}, ${kept} kept`, "", () => runsOf(some).flatMap(runBlock)));
  }
  return blocks;
}

async function marksOf(item, messages) {
  const decisions = item.decisions && new Uint8Array(await inflate(item.decisions));
  const scores = item.messageScores && new Uint16Array(await inflate(item.messageScores));
  const evidence = new Set([...item.evidence, ...item.causes.map(cause => cause.message)]);
  return messages.slice(0, item.position).map((message, index) => {
    const [action, reason] = decisions ? data.reasons[decisions[index]] : ["undecided", "the pruner returned nothing"];
    const needed = item.causes.find(cause => cause.message === index)?.excerpt;
    return { message, index, action, reason, needed, score: scores ? fromHalf(scores[index]) : NaN, evidence: evidence.has(index) };
  });
}

function causeCard(cause, address) {
  const [action, reason] = data.reasons[cause.why];
  return make("div", { class: "card cause" },
    make("p", { class: "text" }, "It needed ", make("code", {}, cause.value || "a value"), ", last held by ",
      make("a", { href: `${address}/${cause.message + 1}` }, `message ${cause.message + 1}`), "."),
    cause.excerpt && make("pre", {}, highlighted(cause.excerpt)),
    make("p", {}, `That message was ${action} from the request after message ${cause.since} on: ${reason}.`));
}

// One probe under any two settings. A large run's page holds the messages of each cell's worst cases alone.
async function pairView(first, second, probe) {
  if (!exists(allLabels, first) || !exists(allLabels, second)) return missing("setting");
  const stretch = stretchOf(+probe);
  if (!stretch) return missing("case");
  const card = async row => {
    const columns = await scoresOf(row), tried = Object.keys(columns).filter(metric => columns[metric][probe] !== Infinity);
    const pick = test => Object.fromEntries(tried.filter(metric => test(columns[metric][probe])).map(metric => [metric, columns[metric][probe] || 0]));
    return answerCard(row ? allLabels[row] : "No pruning", { scores: pick(Number.isFinite), unscored: pick(Number.isNaN), answer: answerOf(row, probe) });
  };
  const own = [first, second].filter(row => row < cellLabels.length), inDetail = own.filter(row => row && stretch.cases[`${row}/${probe}`]);
  return [heading(questionOf(probe)),
    make("p", { class: "quiet" }, probeName(probe)),
    make("div", { class: "pair" }, await card(first), await card(second)),
    ...inDetail.map(row => make("p", {}, make("a", { href: `#case/${row}/${probe}` }, `The messages that ${cellLabels[row]} kept`))),
    !inDetail.length && make("p", { class: "note" }, "To stay small, this page has the messages of each setting's worst cases alone. The run's cases.jsonl has them all."),
    own.length && make("p", {}, make("a", { href: `#turns/${stretch.index}/${own.length > 1 ? own[0] : 0}/${own.at(-1)}` }, "This conversation turn by turn"))];
}

async function caseView(row, probe, address, next) {
  const stretch = stretchOf(probe), item = stretch.cases[`${row}/${probe}`];
  if (!item) return pairView(0, row, probe);
  const marks = await marksOf(item, stretch.messages), kept = marks.filter(mark => mark.action === "kept").length;
  const fact = (title, values) => values?.length && make("p", { class: "text" }, make("span", { class: "quiet" }, title), values.join(" | "));
  const extra = (title, text) => text && make("div", { class: "message kept" }, make("small", {}, title), make("div", { class: "text" }, text));
  return [
    make("p", {}, make("a", { href: `#cases/${row}` }, `← Worst cases of ${cellLabels[row]}`),
      next && [" · ", make("a", { href: next }, "Next case")], " · ", make("a", { href: `#turns/${stretch.index}/0/${row}` }, "Turn by turn")),
    heading(titleOf(item, probe)),
    make("p", { class: "quiet" }, kindOf(item)),
    item.asked && fact("Reference answer: ", item.references),
    fact("Values it needs: ", item.state),
    ...item.notes.map(note => make("p", { class: "note" }, note)),
    make("div", { class: "pair" }, answerCard("No pruning", item.full), answerCard(cellLabels[row], item.pruned)),
    make("dl", { class: "meanings" }, metricsOf(item.pruned).map(metric => [make("dt", {}, data.labels[metric]), make("dd", {}, data.meanings[metric])])),
    item.causes.length && make("h2", {}, "What it lost, and why"),
    ...item.causes.map(cause => causeCard(cause, address)),
    make("h2", {}, `${probeName(probe)}: ${kept} of ${marks.length} messages kept`),
    make("p", { class: "controls" }, marks.filter(mark => mark.evidence).map(mark =>
      make("a", { href: `${address}/${mark.index + 1}`, class: `jump ${mark.action}` }, `Evidence in message ${mark.index + 1}: ${mark.action}`))),
    make("div", { class: "strip", "aria-hidden": true }, runsOf(marks).map(run => {
      const part = make("span", { class: classOf(run[0]) });
      part.style.flex = `${run.length} 0 0`;
      return part;
    })),
    make("small", {}, `From first message to last. Blue is kept, pale blue is cleared or summarised, grey is dropped, and amber marks the evidence.${
      data.hasText ? "" : " This report leaves the text out."}`),
    extra("System prompt · kept", stretch.system),
    ...historyBlocks(marks),
    ...(item.added ?? []).map(text => extra("Added by the pruner", text)),
  ];
}

function casesView(row = data.lead, index) {
  if (!exists(data.cells, row)) return missing("setting");
  if (index === undefined) return caseList(+row);
  const worst = data.cells[+row].worst;
  if (!exists(worst, index)) return missing("case");
  return caseView(+row, worst[+index], `#cases/${row}/${index}`, +index + 1 < worst.length && `#cases/${row}/${+index + 1}`);
}

function oneCaseView(row, probe) {
  if (!exists(data.cells, row)) return missing("setting");
  return stretchOf(+probe) ? caseView(+row, +probe, `#case/${row}/${probe}`) : missing("case");
}
