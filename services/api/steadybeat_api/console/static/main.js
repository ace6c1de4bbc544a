// What every page does. A page's own script adds to it.
import "./actions.js";
import "./keyboard.js";
import "./preferences.js";
import { keepFresh } from "./refresh.js";
import { showTimes } from "./times.js";

showTimes(document);
if (document.body.dataset.refresh) keepFresh(Number(document.body.dataset.refresh) * 1000);

document.addEventListener("click", ({ target }) => {
  if (!target.closest(".more summary")) document.querySelector(".more[open]")?.removeAttribute("open");
});
