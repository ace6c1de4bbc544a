// Shortcuts. The dialog that "?" opens lists them.

let previous = "";

function moveRow(step) {
  const links = [...document.querySelectorAll("main tbody tr")].map((row) => row.querySelector("a")).filter(Boolean);
  const at = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + step))]?.focus();
}

const KEYS = {
  "/": () => document.querySelector("[type=search]")?.select(),
  "?": () => document.getElementById("shortcuts")?.showModal(),
  j: () => moveRow(1),
  k: () => moveRow(-1),
  x: () => document.activeElement.closest("tr")?.querySelector("[data-select]")?.click(),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const link = previous === "g" && document.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
  previous = event.key;
  if (!link && !KEYS[event.key]) return;
  event.preventDefault();
  link ? link.click() : KEYS[event.key]();
});
