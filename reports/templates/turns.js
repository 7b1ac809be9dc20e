const dollars = amount => `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: amount < 1 ? 4 : 2 })}`;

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
  if (!series) return make("div", { class: "card" }, make("h3", {}, label), make("p", {}, "This run has no bill for it on this conversation."));
  const sum = values => values.reduce((a, b) => a + b, 0);
  const cache = data.knowsCache ? `, ${Math.round(100 * sum(series.cached) / sum(series.tokens))}% of its tokens cached, cache breaks: ${whole(sum(series.breaks))}` : "";
  const sampled = series.shown < last - series.request[0] ? ` in a sample of ${series.shown} requests` : "";
  return make("div", { class: "card" }, make("h3", {}, label), make("p", {}, `${dollars(series.cost)}, prompts of up to ${whole(series.tokens.reduce((a, b) => Math.max(a, b)))} tokens${cache}${sampled}`), chart(series, top, last));
}

async function turnByTurn(own, other, stretch) {
  const longest = data.stretches.reduce((best, each, index) => each.tokens > data.stretches[best].tokens ? index : best, 0);
  if (!exists(data.stretches, stretch ??= longest)) return missing("conversation");
  const stored = piece(`turns-${stretch}`).cells;
  const both = await Promise.all([own, other].map(setting => stored[setting.row] && seriesOf(stored[setting.row])));
  const largest = name => Math.max(1, ...both.map(series => series ? series[name].reduce((a, b) => Math.max(a, b)) : 0));
  const key = (kind, text) => make("span", {}, make("i", { class: kind }), text);
  const names = data.stretches.map(each => `${each.id}: ${whole(each.tokens)} tokens`);
  return [
    make("p", {}, chooser("conversation", "Conversation", names, stretch, value => `setting/${own.row}/${other.row}/turns/${value}`)),
    data.knowsCache
      ? make("p", { class: "key" }, key("cached", "read from the cache"), " ", key("paid", "paid in full"), " ", key("break", "the cache broke or lapsed"))
      : make("p", { class: "quiet" }, "This run folder does not record what was cached. Run its sweep again to see that."),
    [own, other].map((setting, n) => turnsCard(setting.label, both[n], largest("tokens"), largest("request"))),
  ];
}
