// Filters and sorts live in the address, after its "?", so that Back, a reload and a shared link keep them.
const settings = () => new URLSearchParams(location.hash.split("?")[1] ?? "");

function remember(name, value) {
  const now = settings(), path = location.hash.split("?")[0] || "#overview";
  if (value) now.set(name, value);
  else now.delete(name);
  location.replace(now.size ? `${path}?${now}` : path);
}

// Only figures from the same sample are ranked: the largest sample comes first, and no value last, either way.
function sort(table, setting) {
  const [column, direction] = (setting ?? "").split("."), sign = direction === "up" ? 1 : -1;
  const headings = [...table.tHead.rows[0].cells], chosen = setting && headings[column];
  const keyOf = row => "value" in row.cells[column].dataset ? parseFloat(row.cells[column].dataset.value) : row.cells[column].textContent;
  const sampleOf = row => Number.isNaN(keyOf(row)) ? -1 : +(row.cells[column].dataset.sample ?? 0);
  table.original ??= [...table.tBodies[0].rows];
  table.tBodies[0].append(...!chosen ? table.original : table.original.toSorted((first, second) => {
    const a = keyOf(first), b = keyOf(second);
    return typeof a === "string" ? sign * a.localeCompare(b, "en", { numeric: true }) : sampleOf(second) - sampleOf(first) || sign * (a - b);
  }));
  for (const each of headings) each.ariaSort = each !== chosen ? null : sign > 0 ? "ascending" : "descending";
}

function applySettings(section) {
  const now = settings(), value = name => section.querySelector(`[name=${name}]`)?.value;
  for (const input of section.querySelectorAll("[name]")) {
    if (input.type === "checkbox") input.checked = now.has(input.name);
    else if (input !== document.activeElement || input.tagName === "SELECT") input.value = now.get(input.name) ?? input.dataset.usual ?? "";
  }
  for (const table of section.querySelectorAll("table.sortable")) sort(table, now.get("sort"));
  for (const table of section.querySelectorAll("[data-metric]")) table.hidden = table.dataset.metric !== value("metric");
  const rows = [...section.querySelectorAll("[data-verdict]")];
  const isWithin = (row, name) => value(name) === "" || parseFloat(row.dataset[name]) <= value(name) / 100 + 1e-9;
  for (const row of rows) {
    const named = value("filter").toLowerCase().split(/\s+/).every(word => row.querySelector("a").textContent.toLowerCase().includes(word));
    const hasVerdict = ["", row.dataset.verdict].includes(value("verdict"));
    row.hidden = !(named && hasVerdict && isWithin(row, "price") && isWithin(row, "loss"));
  }
  if (rows.length) document.getElementById("no-match").hidden = rows.some(row => !row.hidden);
  section.classList.toggle("every-cell", now.has("every"));
}

for (const button of document.querySelectorAll(".sortable th button")) {
  const title = button.parentElement;
  button.onclick = () => remember("sort", `${title.cellIndex}.${title.ariaSort === "descending" ? "up" : "down"}`);
}
for (const input of document.querySelectorAll("section [name]")) {
  input.oninput = () => remember(input.name, input.type === "checkbox" ? input.checked && "1" : input.value);
}
