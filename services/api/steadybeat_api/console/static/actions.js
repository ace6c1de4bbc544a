// Buttons and forms that call the API. Their attributes say how:
//   data-call="POST /jobs/{name}/runs"  braces take a field of the body
//   data-body, data-headers             JSON to send
//   data-selection="names"              sends the ticked rows under this name
//   data-each="name"                    makes the call once for each ticked row
//   data-confirm                        a question to ask first
//   data-then="/runs/{id}"              where to go; braces take a field of the answer
//   data-done                           what to say instead; braces as above
import { call, Failure, say } from "./api.js";
import { clearProblem, encode, readFields, showProblem } from "./fields.js";
import { isStale, refresh } from "./refresh.js";

const ticked = () => [...document.querySelectorAll("[data-select]:checked")];
const fill = (text, values, escape = String) => text.replace(/{(\w+)}/g, (_, name) => escape(values[name] ?? ""));

function toast(message, tone) {
  const note = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: message });
  document.getElementById("toasts").replaceChildren(note);
  note.onclick = () => note.remove();
  if (tone === "good") setTimeout(() => note.remove(), 5000);
}

function confirmed(question, verb) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// A request keeps its key, also across a reload, until an answer says what became of it.
async function callOnce(method, path, body, headers) {
  const request = `${method} ${path} ${body}`;
  sessionStorage[request] ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  try {
    const answer = await call(method, path, body, { ...headers, "Idempotency-Key": sessionStorage[request] });
    sessionStorage.removeItem(request);
    return answer;
  } catch (failure) {
    if (failure.status >= 400 && failure.status < 500) sessionStorage.removeItem(request);
    throw failure;
  }
}

async function callToTheEnd(source, body) {
  const [method, template] = source.dataset.call.split(" ");
  const path = fill(template, body, encodeURIComponent);
  if (template.includes("{name}")) {
    // Such a name would change the path, so the API would never get to judge it.
    if (/\/|^\.*$/.test(body.name ?? "")) throw new Failure(422, say("badName"), "name");
    delete body.name;
  }
  const headers = JSON.parse(source.dataset.headers ?? "{}");
  const whole = { count: 0, refused: [] };
  let answer;
  do {
    answer = await callOnce(method, path, encode(body), headers);
    whole.count += answer.count ?? answer.changed?.length ?? 0;
    whole.refused.push(...(answer.refused ?? []));
    body.cursor = answer.next_cursor;
  } while (body.cursor);
  return { ...answer, ...whole };
}

async function callForEach(source) {
  const whole = { count: 0, refused: [] };
  for (const box of ticked()) {
    try {
      await callToTheEnd(source, { [source.dataset.each]: JSON.parse(box.dataset.select) });
      whole.count++;
      box.checked = false; // What stays ticked has yet to be done.
    } catch (failure) {
      whole.refused.push(failure);
    }
  }
  return whole;
}

async function act(source) {
  const { dataset } = source;
  const isForm = source.matches("form");
  if (source.ariaBusy) return;
  source.ariaBusy = "true";
  try {
    if (isForm) clearProblem(source);
    const body = { ...JSON.parse(dataset.body ?? "{}"), ...(isForm && readFields(source)) };
    if (dataset.selection) body[dataset.selection] = ticked().map((box) => JSON.parse(box.dataset.select));
    if (!dataset.confirm || (await confirmed(dataset.confirm, source.textContent))) {
      if (isStale()) throw new Failure(0, say("withdrawn"));
      const answer = await (dataset.each ? callForEach(source) : callToTheEnd(source, body));
      // It stays busy, so that a second click cannot repeat it while the next page loads.
      if (dataset.then) return location.assign(fill(dataset.then, answer, encodeURIComponent));
      await finish(source, answer);
    }
  } catch (failure) {
    if (source.dispatchEvent(new CustomEvent("refused", { detail: failure, cancelable: true }))) {
      isForm ? showProblem(source, failure) : toast(failure.message, "bad");
    }
  }
  source.ariaBusy = null;
}

async function finish(source, answer) {
  const said = fill(source.dataset.done ?? say("done"), answer);
  const [refusal] = answer.refused;
  if (refusal) toast(`${said} ${fill(say("refused"), { n: answer.refused.length })} ${refusal.message}`, "bad");
  else toast(said, "good");
  source.closest("dialog")?.close();
  if (source.dataset.selection) for (const box of ticked()) box.checked = false;
  source.dispatchEvent(new CustomEvent("answered", { detail: answer }));
  await refresh();
}

function updateControls() {
  const count = ticked().length;
  for (const control of document.querySelectorAll("button[data-call], [data-opens], form[data-call] [type=submit]")) {
    control.disabled = isStale() || (control.closest(".bulk") !== null && !count);
  }
  for (const counter of document.querySelectorAll(".bulk output")) counter.value = count;
  for (const all of document.querySelectorAll("[data-select-all]")) {
    all.checked = count > 0 && count === document.querySelectorAll("[data-select]").length;
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.call) act(button);
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if (button?.matches("[data-closes]")) button.closest("dialog").close();
});
document.addEventListener("submit", (event) => {
  if (!event.target.dataset.call) return;
  event.preventDefault();
  act(event.target);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) {
    for (const box of document.querySelectorAll("[data-select]")) box.checked = target.checked;
  }
  updateControls();
});
document.addEventListener("freshness", updateControls);
addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
updateControls();
