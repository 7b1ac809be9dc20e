"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const parsed = new Map();

// The page holds its data in pieces, and parses each when a screen first needs it.
function piece(name) {
  if (!parsed.has(name)) parsed.set(name, JSON.parse(document.getElementById(name).textContent));
  return parsed.get(name);
}

// Children are appended as nodes or as text, never as markup, so a conversation's text stays text.
function make(tag, attributes, ...children) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(3)) if (child) element.append(child);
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

// A setting's scores have a number for each probe: NaN is unscored, and Infinity is none at all.
async function settingAt(row) {
  const stored = piece(`cell-${row}`), scores = {};
  for (const [name, packed] of Object.entries(stored.scores)) scores[name] = new Float32Array(await inflate(packed));
  const pruned = new Uint8Array(await inflate(stored.pruned)), judged = new Uint8Array(await inflate(stored.judged));
  const caseAt = probe => data.cells[row].isStored ? {} : stored.cases[probe] || piece("cell-0").cases[probe] || {};
  return { ...data.cells[row], row: +row, scores, pruned, judged, caseAt, groups: stored.groups };
}

const heading = (...children) => make("h1", { tabindex: -1, class: "small" }, children);
const whole = number => Math.round(number).toLocaleString("en");
const exists = (list, index) => /^\d+$/.test(index) && +index < list.length;
const missing = what => [heading(`This report has no such ${what}`),
  make("p", {}, "The link may be from another run. ", make("a", { href: "#summary" }, "Go to Summary"), ".")];
