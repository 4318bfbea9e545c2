// Every page works without this. It adds single keys to the review, takes a key from a link, and fits tables to a phone.

const narrow = document.getElementById("narrow");
const options = [...document.querySelectorAll(".answers button")];
let sent = false;

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === event.key.toLowerCase());
  if (!target || sent) return;
  event.preventDefault();
  target.focus();
  target.click();
});
// A second press must not label the same item again while the first is on its way.
document.addEventListener("submit", () => {
  sent = true;
});
window.addEventListener("pageshow", () => {
  sent = false;
});

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
narrow?.addEventListener("input", () => {
  for (const option of options) option.hidden = !fold(option.dataset.name).includes(fold(narrow.value));
});
narrow?.addEventListener("keydown", (event) => {
  if (event.key === "Escape") narrow.blur();
  if (event.key !== "Enter") return;
  event.preventDefault();
  // A label moves on to the next item, so a guess only gets the focus.
  const shown = options.filter((option) => !option.hidden);
  const exact = shown.filter((option) => fold(option.dataset.name) === fold(narrow.value));
  const meant = exact.length > 0 ? exact : shown;
  if (meant.length === 1) meant[0].click();
  else meant[0]?.focus();
});

// A fragment reaches neither a server nor its logs. Logging in still takes a press, so no link can do it unasked.
const field = document.getElementById("key");
const key = new URLSearchParams(location.hash.slice(1)).get("key");
if (field && key) {
  field.value = key;
  history.replaceState(null, "", location.pathname + location.search);
}

// Only the browser knows the prefix under which a reverse proxy serves the gateway.
const gateway = document.querySelector(".brand").href.replace(/\/console$/, "");
for (const text of document.querySelectorAll(".copy")) {
  text.textContent = text.textContent.replaceAll(document.body.dataset.gateway, () => gateway);
}

// On a narrow screen, a table that does not fit shows each row as a block, with the headings in its cells.
for (const table of document.querySelectorAll(".scroll > table:has(tr:first-child > th)")) {
  const [headings, ...rows] = table.rows;
  for (const cell of rows.flatMap((row) => [...row.cells])) cell.dataset.heading = headings.cells[cell.cellIndex]?.textContent ?? "";
  const fit = () => {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth + 1);
  };
  fit();
  window.addEventListener("resize", fit);
  document.addEventListener("toggle", fit, true);
}
