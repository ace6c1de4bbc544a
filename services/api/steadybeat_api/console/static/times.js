// Times in the chosen zone. "Ago" counts from the database's clock, not from this computer's.

const relative = new Intl.RelativeTimeFormat(document.documentElement.lang, { style: "short" });
const now = new Intl.RelativeTimeFormat(document.documentElement.lang, { numeric: "auto" }).format(0, "second");
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];
let skew = 0;

export const zone = () => (localStorage.steadybeatZone === "local" ? "local" : "utc");

export function setClock(page) {
  skew = Date.parse(page.body.dataset.now) - Date.now();
}

function wallClock(moment) {
  const offset = zone() === "local" ? moment.getTimezoneOffset() * 60_000 : 0;
  return new Date(moment - offset).toISOString().slice(0, 19).replace("T", " ");
}

function fromNow(moment) {
  const seconds = (moment - Date.now() - skew) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= 1.5 * size) ?? UNITS.at(-1);
  const count = Math.round(seconds / size);
  return count ? relative.format(count, unit) : now;
}

const FORMS = {
  full: wallClock,
  relative: fromNow,
  clock: (moment) => wallClock(moment).slice(11),
  day: (moment) => wallClock(moment).slice(5, 16),
  weekday: (moment) =>
    moment.toLocaleDateString(document.documentElement.lang, { weekday: "short", timeZone: zone() === "utc" ? "UTC" : undefined }),
};

export function showTimes(root) {
  const zoneName = zone() === "local" ? Intl.DateTimeFormat().resolvedOptions().timeZone : "UTC";
  for (const label of root.querySelectorAll("[data-zone-name]")) label.textContent = zoneName;
  for (const element of root.querySelectorAll("[data-time]")) {
    const { time, form, note } = element.dataset;
    const moment = new Date(time);
    const text = [FORMS[form]?.(moment), note].filter(Boolean).join(" · ");
    if (form && element.textContent !== text) element.textContent = text;
    if (element instanceof HTMLElement) element.title = [`${wallClock(moment)} ${zoneName}`, note].filter(Boolean).join(" · ");
  }
}

setClock(document);
