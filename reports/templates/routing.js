// For a name in the address: its section, the view that fills it, and how many parts of the address choose that view.
const VIEWS = {
  cases: ["cases", casesView, 2],
  case: ["cases", oneCaseView, 2],
  pair: ["cases", pairView, 3],
  turns: ["turns", turnsView, 3],
  changes: ["changes", compareView, 2],
};
let drawn = null, shownPath = null;

async function route() {
  const path = location.hash.slice(1).split("?")[0], [name, ...parts] = path.split("/");
  const [view, draw, count] = Object.hasOwn(VIEWS, name) ? VIEWS[name] : [name];
  const section = document.getElementById(`view-${view}`) ?? document.getElementById("view-overview");
  const address = [name, ...parts.slice(0, count)].join("/"), chooserId = document.activeElement?.closest("[data-drawn] select")?.id;
  if (draw && drawn !== address) {
    const children = await draw(...parts.slice(0, count).map(part => /^\d+$/.test(part) ? +part : part));
    if (path !== location.hash.slice(1).split("?")[0]) return;
    section.querySelector("[data-drawn]").replaceChildren(...children.filter(child => child));
    drawn = address;
  }
  for (const other of document.querySelectorAll("section")) other.hidden = other !== section;
  applySettings(section);
  if (path === shownPath) return;
  shownPath = path;
  document.body.dataset.view = section.dataset.view;
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash.slice(1).split("/")[0] === section.dataset.view) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  const message = view === "cases" && parts[2], target = document.getElementById(message ? `message-${message}` : path);
  const chosen = chooserId && section.querySelector(`#${chooserId}`);
  (target || chosen || section.querySelector("h1"))?.focus({ preventScroll: true });
  if (history.state?.scroll !== undefined) scrollTo(0, history.state.scroll);
  else if (target) target.scrollIntoView({ block: message ? "center" : "start" });
  else if (!chosen) scrollTo(0, 0);
  const mark = message && target?.querySelector("mark");
  if (mark) mark.parentElement.scrollTop = mark.offsetTop - 40;
}

// The place is kept with the entry that is left, for Back. A link to the address that is shown goes there again.
addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  const staysHere = link.hash === location.hash;
  history.replaceState(staysHere ? null : { scroll: scrollY }, "");
  if (staysHere) {
    shownPath = null;
    route();
  }
});
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
