// Fetches the page again and again, and says so when what it shows is no longer current.
import { morph } from "./morph.js";
import { setClock, showTimes } from "./times.js";

const PATIENCE = 5000;
let interval = Infinity;
let askedAt = Date.now(); // For the page on show.
let failed = false;
let newest = 0;
let underWay = 0;

export const isStale = () => interval < Infinity && (failed || Date.now() - askedAt > interval + PATIENCE);

function announce() {
  document.body.classList.toggle("stale", isStale());
  document.dispatchEvent(new Event("freshness"));
}

async function fetchPage() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(3 * PATIENCE) });
  // The session has ended, or what the page shows is gone. The server says which.
  if (response.redirected || response.status === 404) location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !page.body.dataset.refresh) throw new Error(response.statusText);
  return page;
}

export async function refresh() {
  if (interval === Infinity) return;
  const [turn, startedAt] = [++newest, Date.now()];
  underWay++;
  const page = await fetchPage().catch(() => null);
  underWay--;
  if (turn !== newest) return;
  failed = !page;
  if (page) {
    askedAt = startedAt;
    setClock(page);
    showTimes(page);
    document.title = page.title;
    for (const id of ["main", "freshness"]) morph(document.getElementById(id), page.getElementById(id));
    document.dispatchEvent(new Event("refreshed"));
  }
  announce();
}

export function keepFresh(milliseconds) {
  interval = milliseconds;
  const poll = () => document.hidden || underWay || refresh();
  setInterval(poll, interval);
  setInterval(() => {
    if (!isStale()) return;
    showTimes(document);
    announce();
  }, 500);
  document.addEventListener("visibilitychange", () => {
    announce();
    poll();
  });
}
