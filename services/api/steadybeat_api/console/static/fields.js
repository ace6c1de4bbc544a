// A form as a JSON body. A field's name is its dotted path, and data-as says how to read it.
import { Failure, say } from "./api.js";

// JSON as it was typed: parsing it would round large integers.
class Typed {
  constructor(text, field) {
    try {
      JSON.parse(text);
    } catch (error) {
      throw new Failure(422, `${say("badJson")} ${error.message}`, field);
    }
    this.text = text;
  }
}

const lines = (text) => text.split("\n").filter((line) => line.trim());
const READERS = {
  text: (text) => text,
  name: (text) => text.trim(),
  // What is no number goes as text, and the API says what is wrong with it.
  number: (text) => (Number.isFinite(Number(text)) ? Number(text) : text.trim()),
  json: (text, name) => new Typed(text, name),
  list: (text) => text.split(/[\s,]+/).filter(Boolean),
  days: (text) => new Date(Date.now() + text * 86_400_000).toISOString(),
  labels: (text, name) =>
    Object.fromEntries(
      lines(text).map((line) => {
        const at = line.indexOf("=");
        if (at < 0) throw new Failure(422, say("badLabel"), name);
        return [line.slice(0, at).trim(), line.slice(at + 1)];
      }),
    ),
};

export function readFields(form, wanted = () => true) {
  const body = {};
  for (const field of form.querySelectorAll("[data-as]:enabled")) {
    if (!wanted(field.name) || !field.value.trim()) continue;
    const path = field.name.split(".");
    const holder = path.slice(0, -1).reduce((outer, name) => (outer[name] ??= {}), body);
    holder[path.at(-1)] = field.type === "checkbox" ? field.checked : READERS[field.dataset.as](field.value, field.name);
  }
  return body;
}

export function encode(value) {
  if (value instanceof Typed) return value.text;
  if (Object.getPrototypeOf(value ?? 0) !== Object.prototype) return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, part]) => `${JSON.stringify(name)}:${encode(part)}`)}}`;
}

export function clearProblem(form) {
  form.querySelector(".problem")?.remove();
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
}

// Beside the field that the API names, or the nearest one that holds it.
export function showProblem(form, { message, field = "" }) {
  const named = (candidate) => `${field}.`.startsWith(`${candidate.name}.`) || candidate.name.startsWith(`${field}.`);
  const input = [...form.querySelectorAll("[data-as]:enabled")].find(named);
  const note = Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: message });
  if (!input) return form.querySelector(".buttons").before(note);
  input.closest("details")?.setAttribute("open", "");
  input.closest(".field").append(note);
  input.ariaInvalid = "true";
  input.focus();
}
