// The address names the screen, so that a link survives a reload.
const DRAWN = { setting: settingView, chat: chatView };
const views = [...document.querySelectorAll("[data-view]")];

async function route(isAMove) {
  const address = location.hash, [name, ...parts] = address.slice(1).split("/");
  const view = views.find(each => each.dataset.view === name) || views[0], focused = document.activeElement.id;
  const drawn = DRAWN[view.dataset.view] && await DRAWN[view.dataset.view](...parts);
  if (address !== location.hash) return;  // the reader has moved on meanwhile
  if (drawn) view.replaceChildren(make("div", {}, drawn));
  for (const each of views) each.hidden = each !== view;
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash.split("/")[0] === `#${view.dataset.view}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  if (isAMove) {
    scrollTo(0, 0);
    ((focused && view.querySelector(`#${focused}`)) || view.querySelector("h1")).focus({ preventScroll: true });
  }
  view.querySelector("#there")?.scrollIntoView({ block: "center" });
  document.body.dataset.shown = address;
}

// A second press turns the order round. What has no number comes last.
function sortBy(header) {
  const body = header.closest("table").tBodies[0], sign = header.ariaSort === "descending" ? 1 : -1;
  const text = row => row.cells[header.cellIndex].textContent;
  const number = row => parseFloat(text(row).replace(/[$,%]/g, ""));
  const isBlank = row => Number.isNaN(number(row));
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) =>
    isBlank(a) - isBlank(b) || sign * (number(a) - number(b) || text(a).localeCompare(text(b), "en", { numeric: true }))));
}

for (const button of document.querySelectorAll(".sortable thead button")) button.onclick = () => sortBy(button.closest("th"));
addEventListener("hashchange", () => route(true));
route(false);
