const CASES_AT_ONCE = 50, CHANGED_BY = 1e-5;
const FILTERS = { false: "False answers", none: "No answer", other: "Otherwise worse", better: "Better" };

// As `changes` in deciding/comparison.py: a loss on any score hides what the others gain.
function changeOf(own, other, probe) {
  if (!own.pruned[probe] && !other.pruned[probe]) return 0;
  let lost = 0, gained = 0;
  for (const [name, metric] of Object.entries(data.metrics)) {
    if (metric.yields && own.judged[probe] && other.judged[probe]) continue;
    const change = metric.direction * (own.scores[name]?.[probe] - other.scores[name]?.[probe]);
    if (!Number.isFinite(change) || Math.abs(change) < CHANGED_BY) continue;
    if (change < 0) lost += change; else gained += change;
  }
  return lost || gained;
}

function outcomeOf(setting, probe) {
  const correctness = setting.scores.correctness?.[probe];
  if (!Number.isFinite(correctness)) return null;
  if (setting.scores.false_answer_rate?.[probe] === 1) return "false";
  if (correctness > 0) return correctness === 1 ? "right" : "partly right";
  return setting.scores.false_answer_rate ? "no answer" : "not right";
}

// False answers come first, and then those that lose most.
function changedCases(own, other) {
  const found = [];
  own.pruned.forEach((_, probe) => {
    const change = changeOf(own, other, probe);
    const worseKind = { "false": "false", "no answer": "none" }[outcomeOf(own, probe)] || "other";
    if (change) found.push({ probe, change, kind: change > 0 ? "better" : worseKind });
  });
  const order = Object.keys(FILTERS);
  return found.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || a.change - b.change);
}

function caseList(changed, own, other) {
  const withText = changed.filter(each => data.probes[each.probe]), list = make("div", { id: "cases" });
  const more = make("button", {}, "Show more");
  more.onclick = () => {
    const shown = list.children.length;
    list.append(...withText.slice(shown, shown + CASES_AT_ONCE).map(each => caseCard(each.probe, own, other)));
    more.hidden = list.children.length === withText.length;
  };
  more.onclick();
  const cap = `This page holds the text of ${whole(Object.keys(data.probes).length)} questions and steps, so ${whole(changed.length - withText.length)} of these are only in cases.jsonl.`;
  return [list, more, withText.length < changed.length && make("p", { class: "quiet" }, cap)];
}

function byKind(own, other) {
  const lead = data.leads.find(each => [own, other].every(setting => each.metrics.some(name => setting.scores[name])));
  if (!lead) return make("p", {}, "These two settings have no score in common.");
  const lowest = (setting, probe) => Math.min(...lead.metrics.map(name => setting.scores[name]?.[probe] ?? Infinity));
  const row = ([name, all]) => {
    const probes = all.filter(probe => [own, other].every(setting => Number.isFinite(lowest(setting, probe))));
    const share = setting => `${whole(100 * probes.filter(probe => lowest(setting, probe) > 1 - CHANGED_BY).length / probes.length)}%`;
    return probes.length && make("tr", {}, make("th", { scope: "row" }, name), [whole(probes.length), share(own), share(other)].map(text => make("td", {}, text)));
  };
  return [make("p", {}, `The share of ${lead.axis}.`), Object.entries({ ...data.groups, ...own.groups }).map(([title, groups]) =>
    make("div", { class: "scroll", tabindex: 0 }, make("table", { class: "plain" },
      make("thead", {}, make("tr", {}, [title, "Count", own.label, other.label].map(text => make("th", { scope: "col" }, text)))),
      make("tbody", {}, Object.entries(groups).map(row)))))];
}

async function settingView(row, against = data.cells[row]?.against ?? 0, part = "", stretch) {
  if (!exists(data.cells, row) || !exists(data.cells, against)) return missing("setting");
  const own = await settingAt(row), other = await settingAt(against), changed = changedCases(own, other);
  const count = kind => changed.filter(each => each.kind === kind).length;
  const link = (name, text) => make("a", { href: `#setting/${row}/${against}/${name}`, ...(name === part && { "aria-current": "true" }) }, text);
  const better = count("better"), worse = changed.length - better;
  let body = caseList(FILTERS[part] ? changed.filter(each => each.kind === part) : changed, own, other);
  if (part === "kinds") body = byKind(own, other);
  if (part === "turns") body = await turnByTurn(own, other, stretch);
  return [
    heading(`${own.label}, against ${other.label}`),
    own.about.map(text => make("p", { class: "quiet" }, text)),
    make("p", {}, chooser("against", "Set it against", data.cells.map(cell => cell.label), against, value => `setting/${row}/${value}/${part}`)),
    make("p", { class: "controls" },
      make("b", { id: "changed" }, `${whole(worse)} ${worse === 1 ? "is" : "are"} worse and ${whole(better)} ${better === 1 ? "is" : "are"} better.`),
      Object.entries(FILTERS).map(([name, title]) => count(name) && link(name, `${title} (${whole(count(name))})`)),
      link("kinds", "By kind of question"), link("turns", "Turn by turn")),
    body,
  ];
}
