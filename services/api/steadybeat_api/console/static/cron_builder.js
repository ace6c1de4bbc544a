// Keeps a cron expression and the controls that build the usual ones in step, both ways.

export function connectBuilder(builder, expression) {
  const part = (name) => builder.querySelector(`[data-part=${name}]`);
  const weekdays = [...builder.querySelectorAll("[data-weekday]")];
  const SHAPES = {
    minutes: /^\*(?:\/(?<step>\d+))? \* \* \* \*$/,
    hourly: /^(?<minute>\d+) \* \* \* \*$/,
    daily: /^(?<minute>\d+) (?<hour>\d+) \* \* \*$/,
    weekly: /^(?<minute>\d+) (?<hour>\d+) \* \* (?<days>[0-6](?:[-,][0-6])*)$/,
    monthly: /^(?<minute>\d+) (?<hour>\d+) (?<day>\d+|L) \* \*$/,
  };

  function showParts() {
    for (const group of builder.querySelectorAll("[data-for]")) {
      group.hidden = !group.dataset.for.split(" ").includes(part("repeat").value);
    }
  }

  function build() {
    const [hour, minute] = (part("time").value || "0:0").split(":").map(Number);
    const days = weekdays.filter((box) => box.checked).map((box) => box.value);
    const built = {
      minutes: `${part("step").value === "1" ? "*" : `*/${part("step").value}`} * * * *`,
      hourly: `${Number(part("minute").value)} * * * *`,
      daily: `${minute} ${hour} * * *`,
      weekly: `${minute} ${hour} * * ${days.join(",") || "*"}`,
      monthly: `${minute} ${hour} ${part("day").value} * *`,
    };
    expression.value = built[part("repeat").value] ?? expression.value;
    showParts();
  }

  function read() {
    const text = expression.value.trim();
    const repeat = Object.keys(SHAPES).find((name) => SHAPES[name].test(text));
    const { step, minute, hour, days, day } = SHAPES[repeat]?.exec(text).groups ?? {};
    part("repeat").value = repeat ?? "custom";
    if (repeat === "minutes") part("step").value = step ?? 1;
    if (minute) part("minute").value = minute;
    if (hour) part("time").value = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
    if (day) part("day").value = day;
    const ranges = days?.split(",").map((range) => range.split("-"));
    if (ranges) for (const box of weekdays) box.checked = ranges.some(([from, to = from]) => from <= box.value && box.value <= to);
    showParts();
  }

  builder.addEventListener("input", build);
  expression.addEventListener("input", read);
  for (const preset of document.querySelectorAll("[data-preset]")) {
    preset.addEventListener("click", () => {
      expression.value = preset.dataset.preset;
      expression.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
  read();
}
