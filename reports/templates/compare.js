const CHANGES_SHOWN = 200;

function metricRow(label, before, now, format, changed) {
  const change = before ? `${now >= before ? "+" : ""}${(100 * (now / before - 1)).toFixed(1)}%` : "–";
  return make("tr", {}, make("th", { scope: "row" }, label), [format(before), format(now), change, changed].map(text => make("td", {}, String(text))));
}

// Over the probes that both cells were tried on. A case that is newly unscored comes first.
function differences(before, now) {
  const rows = [], cases = new Map();
  for (const metric of Object.keys(now).filter(name => name in before)) {
    let count = 0, changed = 0, sumBefore = 0, sumNow = 0;
    now[metric].forEach((value, probe) => {
      const old = before[metric][probe];
      if (value === Infinity || old === Infinity) return;
      if (Number.isFinite(value + old)) [count, sumBefore, sumNow] = [count + 1, sumBefore + old, sumNow + value];
      if (Object.is(value, old) || Math.abs(value - old) < 1e-5) return;
      const entry = cases.get(probe) ?? cases.set(probe, { probe, size: 0, moved: [] }).get(probe);
      entry.size += Number.isNaN(value) ? 1000 : Math.abs(value - old) * (metric === "valid" ? 100 : 1) || 0.5;
      entry.moved.push([metric, old, value]);
      changed++;
    });
    if (count) rows.push(metricRow(data.labels[metric] ?? metric, sumBefore / count, sumNow / count, value => value.toFixed(3), changed));
  }
  return { rows, cases: [...cases.values()].sort((a, b) => b.size - a.size) };
}

function billRows(before, now) {
  const ids = Object.keys(now.costs).filter(id => now.costs[id] !== null && (before.costs[id] ?? null) !== null);
  const total = costs => ids.reduce((sum, id) => sum + costs[id], 0);
  return [
    ids.length && metricRow(`Cost of ${ids.length} conversations`, total(before.costs), total(now.costs), dollars, ids.filter(id => now.costs[id] !== before.costs[id]).length),
    metricRow("Invalid histories", before.invalid, now.invalid, whole, ""),
  ];
}

async function compareView(first = 0, second = data.lead) {
  const labels = allLabels;
  if (!exists(labels, first) || !exists(labels, second)) return missing("setting");
  const { rows, cases } = differences(...await Promise.all([scoresOf(first), scoresOf(second)]));
  const shown = value => Number.isNaN(value) ? "unscored" : value.toFixed(2);
  const worse = cases.filter(entry => entry.moved.some(([metric, old, value]) => Number.isNaN(value) || isWorse(metric, value, old))).length;
  const failed = cases.filter(entry => entry.size >= 1000).length;
  return [
    make("h2", { tabindex: -1 }, "Compare any two"),
    make("p", { class: "controls" }, chooser("before", "From", labels, first, value => `changes/${value}/${second}`),
      chooser("now", "To", labels, second, value => `changes/${first}/${value}`)),
    failed && make("p", { class: "note" }, `${failed} cases are unscored that were not. ${data.cells[second]?.why ?? ""}`),
    make("div", { class: "scroll", tabindex: 0 }, make("table", { class: "compact" },
      make("thead", {}, make("tr", {}, ["", "From", "To", "Change", "Changed"].map(title => make("th", {}, title)))),
      make("tbody", {}, billRows(piece(`scores-${first}`), piece(`scores-${second}`)), rows))),
    make("p", {}, `${whole(cases.length)} cases differ, and ${whole(worse)} got worse.${cases.length > CHANGES_SHOWN ? ` These ${CHANGES_SHOWN} differ most.` : ""}`),
    ...cases.slice(0, CHANGES_SHOWN).map(({ probe, moved }) => make("a", { class: "card", href: `#pair/${first}/${second}/${probe}` },
      make("h3", {}, questionOf(probe)),
      (answerOf(first, probe) || answerOf(second, probe)) && make("div", { class: "pair" }, [first, second].map(row =>
        make("p", { class: "text" }, make("small", {}, labels[row]), answerOf(row, probe) ?? "(no answer)"))),
      make("p", {}, moved.map(([metric, old, value]) => [make("span", { class: `chip${isWorse(metric, value, old) ? " lost" : ""}` },
        `${data.labels[metric] ?? metric} ${shown(old)} → ${shown(value)}`), " "])))),
  ];
}
