async function seriesOf(stored) {
  const steps = new Int32Array(await inflate(stored.steps)), count = steps.length / 4;
  const column = (number, unit) => {
    let total = 0;
    return Array.from(steps.subarray(number * count, (number + 1) * count), step => (total += step) * unit);
  };
  return { ...stored, request: column(0, 1), tokens: column(1, stored.unit), cached: column(2, stored.unit), breaks: column(3, 1) };
}

// One outline for each layer, so that thousands of requests draw as quickly as ten.
function chart(series, top, last) {
  const ends = [...series.request.slice(1), last + 1];
  const outline = values => `M${series.request[0] - 1},0${values.map((value, n) => `V${-value}H${ends[n] - 1}`).join("")}V0Z`;
  const marks = series.request.map((request, n) => series.breaks[n] ? `M${request - 0.5},${-top * 1.1}v${top * 0.07}` : "").join("");
  return make("div", { class: "chart" },
    make("small", {}, `The top of the chart is ${whole(top)} tokens`),
    make("svg:svg", { viewBox: `0 ${-top * 1.1} ${last} ${top * 1.1}`, preserveAspectRatio: "none", role: "img", "aria-label": "Prompt size by request" },
      make("svg:path", { class: "paid", d: outline(series.tokens) }),
      make("svg:path", { class: "cached", d: outline(series.cached) }),
      make("svg:path", { class: "break", d: marks })),
    make("small", { class: "axis" }, make("span", {}, "request 1"), make("span", {}, `request ${whole(last)}`)));
}

function turnsCard(label, series, top, last) {
  if (!series) return make("div", { class: "card" }, make("h3", {}, label), make("p", {}, "It has no bill here: the search did not try it on this conversation, or it failed on a request."));
  const sum = values => values.reduce((a, b) => a + b, 0);
  const cache = data.knowsCache ? `, ${Math.round(100 * sum(series.cached) / sum(series.tokens))}% of its tokens cached, cache breaks: ${whole(sum(series.breaks))}` : "";
  const sampled = series.shown < last - series.request[0] ? ` in a sample of ${series.shown} requests` : "";
  return make("div", { class: "card" }, make("h3", {}, label), make("p", {}, `${dollars(series.cost)}, prompts of up to ${whole(series.tokens.reduce((a, b) => Math.max(a, b)))} tokens${cache}${sampled}`), chart(series, top, last));
}

// A branch, a subagent's run or what follows a compaction is a part of its conversation.
function stretchName(stretch) {
  const parts = data.stretches.filter(other => other.of === stretch.of);
  const name = parts.length > 1 ? `${stretch.of}, part ${parts.indexOf(stretch) + 1} of ${parts.length}` : stretch.of;
  return `${name}: ${whole(stretch.tokens)} tokens${stretch.cost === null ? "" : `, ${dollars(stretch.cost)}`}`;
}

function conversationChooser(chosen, address) {
  const label = chooser("conversation", "Conversation", data.stretches.map(stretchName), chosen, address);
  const select = label.querySelector("select"), size = option => data.stretches[option.value].tokens;
  select.append(...[...select.options].sort((a, b) => size(b) - size(a)));
  select.value = chosen;
  return label;
}

async function turnsView(stretch = data.typical, first = 0, second = data.lead) {
  if (!exists(data.stretches, stretch)) return missing("conversation");
  if (!exists(data.cells, first) || !exists(data.cells, second)) return missing("setting");
  const stored = piece(`turns-${stretch}`).cells;
  const both = await Promise.all([first, second].map(row => stored[row] && seriesOf(stored[row])));
  const largest = name => Math.max(1, ...both.map(series => series ? series[name].reduce((a, b) => Math.max(a, b)) : 0));
  const key = (kind, text) => make("span", {}, make("span", { class: `swatch ${kind}` }), text);
  return [
    heading("Turn by turn"),
    make("p", { class: "controls" },
      conversationChooser(stretch, value => `turns/${value}/${first}/${second}`),
      chooser("first", "Setting", cellLabels, first, value => `turns/${stretch}/${value}/${second}`),
      chooser("second", "Against", cellLabels, second, value => `turns/${stretch}/${first}/${value}`)),
    data.knowsCache
      ? make("p", { class: "controls" }, key("cached", "read from the cache"), key("paid", "paid in full"), key("break", "cache break: the prefix changed, or the cache lapsed"))
      : make("p", { class: "note" }, "This run folder does not record what was cached. Run its sweep again to see that."),
    ...[first, second].map((row, n) => turnsCard(cellLabels[row], both[n], largest("tokens"), largest("request"))),
  ];
}
