// Follows a run's output, asking only for what is new.
import { call } from "./api.js";

const view = document.getElementById("output");
let position = "";
let attempt = 1;
let reading = false;

function append(chunk) {
  if (chunk.attempt !== attempt) {
    attempt = chunk.attempt;
    view.append(Object.assign(document.createElement("b"), { textContent: view.dataset.heading.replace("#", attempt) }));
  }
  view.append(chunk.text.replace(/\x1b\[[0-9;]*[A-Za-z]/g, "")); // Without a terminal's colour codes.
}

async function follow() {
  if (reading) return;
  reading = true;
  try {
    let page;
    do {
      page = await call("GET", `/runs/${view.dataset.run}/output?cursor=${position}`);
      const atEnd = view.scrollTop + view.clientHeight > view.scrollHeight - 24;
      page.items.forEach(append);
      if (atEnd && page.items.length) view.scrollTop = view.scrollHeight;
      position = page.position;
    } while (page.next_cursor);
    view.classList.remove("behind");
  } catch {
    view.classList.add("behind");
  }
  reading = false;
}

document.addEventListener("refreshed", follow);
follow();
