// The job editor: which fields apply, the live preview, and a conflicting edit.
import { call } from "./api.js";
import { connectBuilder } from "./cron_builder.js";
import { encode, readFields } from "./fields.js";
import { showTimes } from "./times.js";

const form = document.getElementById("editor");
const preview = document.getElementById("preview");
const conflict = document.getElementById("conflict");
const field = (name) => form.elements[name];
let asked, timer;

function showWhatApplies() {
  for (const group of form.querySelectorAll("fieldset[data-when]")) {
    const [choice, ...values] = group.dataset.when.split(" ");
    group.hidden = group.disabled = !values.includes(field(choice).value);
  }
  field("retries").disabled = !field("idempotent").checked;
  document.getElementById("no-retries").hidden = field("idempotent").checked;
  const offered = [...document.getElementById("handlers").options].find(({ value }) => value === field("handler").value);
  document.getElementById("about-handler").textContent = offered?.textContent ?? "";
  document.getElementById("no-handler").hidden = Boolean(offered) || !field("handler").value;
}

function showPreview({ description, next }, isProblem = false) {
  Object.assign(preview.querySelector("p"), { textContent: description, className: isProblem ? "bad" : "" });
  const rows = next.map((instant) => {
    const row = preview.querySelector("template").content.cloneNode(true);
    for (const time of row.querySelectorAll("time")) time.dataset.time = instant;
    return row;
  });
  preview.querySelector("ol").replaceChildren(...rows);
  showTimes(preview);
}

async function updatePreview() {
  const values = readFields(form, (name) => /^(schedule\.|calendar$|on_excluded$)/.test(name));
  const body = encode({ schedule: {}, ...values, language: document.documentElement.lang.slice(0, 2) });
  asked = field("kind").value === "manual" ? null : body;
  if (!asked) return showPreview({ description: preview.dataset.manual, next: [] });
  const answer = await call("POST", "/schedules/preview", body).catch((failure) => failure);
  if (asked !== body) return;
  answer instanceof Error ? showPreview({ description: answer.message, next: [] }, true) : showPreview(answer);
}

form.addEventListener("input", ({ target }) => {
  showWhatApplies();
  if (!target.closest("#schedule")) return;
  clearTimeout(timer);
  timer = setTimeout(updatePreview, 200);
});
form.addEventListener("refused", (event) => {
  if (event.detail.status !== 412) return;
  if (!conflict) return void (event.detail.field = "name");
  event.preventDefault();
  conflict.hidden = false;
  conflict.focus();
});
conflict?.querySelector("button").addEventListener("click", () => {
  form.dataset.headers = "{}";
  form.requestSubmit();
});
connectBuilder(document.getElementById("builder"), field("schedule.cron"));
showWhatApplies();
updatePreview();
