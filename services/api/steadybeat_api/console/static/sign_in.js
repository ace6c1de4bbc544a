// A link may carry the token in its fragment, which a browser sends to no server.
import { send } from "./api.js";
import { clearProblem, showProblem } from "./fields.js";

const form = document.getElementById("sign-in");

async function signIn(token) {
  clearProblem(form);
  try {
    await send("POST", "/sign-in", JSON.stringify({ token }));
    const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
    location.replace(next.origin === location.origin ? next.href : "/");
  } catch (failure) {
    showProblem(form, failure);
  }
}

function useLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  if (token) signIn(token);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("token").value);
});
addEventListener("hashchange", useLink);
useLink();
