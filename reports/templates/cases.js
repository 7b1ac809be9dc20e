function titleOf(asked) {
  const name = `${data.stretches[asked.stretch].id}/${asked.id}`;
  const expected = !asked.isStep && asked.expected.length ? `. Expected: ${asked.expected.join(" or ")}` : "";
  const question = asked.isStep && asked.question ? `A recorded step, after the user said: ${asked.question}` : asked.question;
  return [make("h3", {}, question || name), make("small", {}, name + expected)];
}

function answerOf(setting, other, probe) {
  const { answer, reasons = [], notes = [] } = setting.caseAt(probe), outcome = outcomeOf(setting, probe);
  const differs = name => Number.isFinite(setting.scores[name]?.[probe]) && setting.scores[name][probe] !== other.scores[name]?.[probe];
  const scores = Object.keys(data.metrics).filter(differs).map(name => `${data.metrics[name].label} ${setting.scores[name][probe].toFixed(2)}`);
  let absent = "No model was asked to answer this.";
  if (setting.isStored) absent = "Only its scores are kept here.";
  if (!data.hasText) absent = "This report holds no text.";
  return make("div", {},
    make("small", {}, setting.label),
    make("p", { class: "text" }, outcome && [make("span", { class: `badge ${outcome.replace(" ", "-")}` }, outcome), " "],
      answer || make("i", { class: "quiet" }, absent)),
    [...reasons, ...notes, scores.join(", ")].map(text => text && make("small", {}, text)));
}

function lossOf(loss, setting, other, probe) {
  const [before, needed, after] = loss.excerpt;
  let what = `Message ${loss.message + 1} was not sent whole: ${loss.why}.`;
  if (!loss.why) what = `It forgot this, though the pruner kept message ${loss.message + 1}.`;
  if (loss.message < 0) what = "The judge says that it forgot this, but no message has these very words.";
  const address = `#chat/${setting.row}/${other.row}/${probe}/${loss.message}`;
  return [
    data.hasText && make("blockquote", { class: "text" }, before, needed && make("mark", {}, needed), after),
    make("p", { class: "quiet why" }, `${what} `, loss.message >= 0 && make("a", { href: address }, "Open the chat there")),
  ];
}

// Where a setting is better, what was lost is the other's.
function caseCard(probe, own, other) {
  const [loser, winner] = changeOf(own, other, probe) < 0 ? [own, other] : [other, own];
  const losses = loser.caseAt(probe).losses || [];
  return make("article", { class: "card" },
    titleOf(data.probes[probe]),
    make("div", { class: "columns" }, answerOf(own, other, probe), answerOf(other, own, probe)),
    losses.length > 0 && make("small", {}, `What ${loser.label} lost`),
    losses.map(loss => lossOf(loss, loser, winner, probe)));
}

async function chatView(row, against, probe, lostMessage) {
  const asked = data.probes[probe];
  if (!exists(data.cells, row) || !exists(data.cells, against) || !asked) return missing("case");
  const setting = await settingAt(row), { decisions, losses = [], added = [] } = setting.caseAt(probe);
  if (!decisions) return missing("case");
  const reasons = new Uint8Array(await inflate(decisions)), chat = piece(`chat-${asked.stretch}`);
  const message = (kind, title, text, more = {}) =>
    make("div", { class: `message ${kind}`, ...more }, make("small", {}, title), make("div", { class: "text" }, text));
  const shown = chat.messages.slice(0, asked.position).map(([who, text], index) => {
    const [label, explanation] = data.reasons[reasons[index]], loss = losses.find(each => each.message === index);
    const why = loss?.why || (label === "kept" || label === "dropped" ? "" : explanation);
    const title = `${index + 1}. ${who}, ${label}${why && `: ${why}`}`;
    return message(`${label} ${loss ? "lost" : ""}`, title, text, index === +lostMessage ? { id: "there" } : {});
  });
  return [
    heading(`What ${setting.label} sent`),
    make("p", {}, make("a", { href: `#setting/${row}/${against}` }, "Back to its page")),
    chat.system && message("kept", "The system prompt", chat.system),
    added.map(text => message("kept", "Added by the pruner", text)),
    shown,
    !asked.isStep && message("kept", "The question", asked.question),
  ];
}
