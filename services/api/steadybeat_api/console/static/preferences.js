// Zone, theme and language, which are this browser's own; and signing out.
import { send } from "./api.js";
import { showTimes, zone } from "./times.js";

const root = document.documentElement;
const remember = (name, value) => (document.cookie = `steadybeat_${name}=${value}; path=/; max-age=31536000; samesite=lax`);
const SETTERS = {
  zone(value) {
    localStorage.steadybeatZone = value;
    showTimes(document);
  },
  theme(value) {
    remember("theme", value);
    root.dataset.theme = value;
  },
  language(value) {
    remember("language", value);
    location.reload();
  },
};

function showChoices() {
  const chosen = { zone: zone(), theme: root.dataset.theme, language: root.lang.slice(0, 2) };
  for (const button of document.querySelectorAll("[data-prefer]")) {
    button.ariaPressed = String(chosen[button.dataset.prefer] === button.value);
  }
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.prefer) {
    SETTERS[button.dataset.prefer](button.value);
    showChoices();
  } else if (button?.id === "menu") {
    button.ariaExpanded = String(button.ariaExpanded !== "true");
  } else if (button?.id === "sign-out") {
    await send("POST", "/sign-out").finally(() => location.reload());
  }
});
showChoices();
