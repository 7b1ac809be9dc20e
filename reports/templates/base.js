"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const parsed = new Map();

// The page holds its data in pieces, and parses each when a view first needs it.
function piece(name) {
  if (!parsed.has(name)) parsed.set(name, JSON.parse(document.getElementById(name).textContent));
  return parsed.get(name);
}

// Children are appended as nodes or as text, never as markup, so a conversation's text stays text.
function make(tag, attributes, ...children) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

async function inflate(packed) {
  const bytes = Uint8Array.from(atob(packed), character => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function chooser(id, title, options, chosen, address) {
  const select = make("select", { id }, options.map((text, index) => make("option", { value: index }, text)));
  select.value = chosen;
  select.onchange = () => { location.hash = address(select.value); };
  return make("label", {}, `${title} `, select);
}

const heading = text => make("h1", { tabindex: -1, class: "text" }, text);
const whole = number => Math.round(number).toLocaleString("en");
const dollars = amount => `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: amount < 1 ? 4 : 2 })}`;
const cellLabels = data.cells.map(cell => cell.label);
const exists = (list, index) => /^\d+$/.test(index) && +index < list.length;
const missing = what => [heading(`This report has no such ${what}`),
  make("p", {}, "The link may be from another run. ", make("a", { href: "#cells" }, "See all settings"), ".")];

// A probe is known by its place among all the run's probes.
function stretchOf(probe) {
  const index = data.stretches.findIndex(stretch => probe >= stretch.first && probe < stretch.first + stretch.count);
  return index < 0 ? null : { index, ...data.stretches[index], ...piece(`text-${index}`) };
}

function probeName(probe) {
  const stretch = stretchOf(probe);
  return `${stretch.id}/${stretch.probes[probe - stretch.first]}`;
}

function questionOf(probe) {
  const stretch = stretchOf(probe);
  return stretch.questions[probe - stretch.first] || probeName(probe);
}

// The run's own settings, then those of the run that it is compared with.
const allLabels = [...cellLabels, ...data.others];
const answerOf = (row, probe) => piece(`scores-${row}`).answers[probe];

// For each metric, a score for each probe: NaN is unscored, and Infinity was not tried.
async function scoresOf(row) {
  const entries = Object.entries(piece(`scores-${row}`).scores);
  return Object.fromEntries(await Promise.all(entries.map(async ([name, packed]) => [name, new Float32Array(await inflate(packed))])));
}
