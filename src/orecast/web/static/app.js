// Forms post to the JSON endpoints and stay as they are if refused. Whatever comes back is set as text, never as HTML.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(document.querySelector("main").dataset.offline);
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function tell(form, text) {
  const fault = form.querySelector(".fault");
  fault.textContent = text;
  fault.hidden = !text;
  // A refusal names the study's keys, which the labels do not show.
  const named = new Set(text.match(/[a-z]+(_[a-z]+)+|(?<=\.)[a-z_]+/g));
  for (const input of all("input[data-key]", form)) input.ariaInvalid = String(named.has(JSON.parse(input.dataset.key).pop()));
  if (text) fault.scrollIntoView({ block: "nearest" });
}

// From a form to JSON

function put(body, path, make) {
  const keys = JSON.parse(path);
  const last = keys.length - 1;
  const fresh = (next) => (typeof next === "number" ? [] : Object.create(null));
  const table = keys.slice(0, last).reduce((outer, key, place) => (outer[key] ??= fresh(keys[place + 1])), body);
  table[keys[last]] = make(table[keys[last]]);
}

function valueOf(control) {
  // A box whose default is yes has nothing to state while it stays ticked.
  if ("default" in control.dataset) return control.checked ? null : false;
  if (control.type === "checkbox") return control.checked || null;
  if (!control.value.trim()) return null;
  if (control.type !== "number") return control.value;
  return "percent" in control.dataset ? Number((control.valueAsNumber / 100).toPrecision(12)) : control.valueAsNumber;
}

function itemOf(control) {
  if (control.type !== "checkbox") return valueOf(control);
  return control.checked !== "unticked" in control.dataset ? control.value : null;
}

function jsonOf(form, pressed) {
  const body = Object.create(null);
  const counts = (control) => (control.tagName === "BUTTON" ? control === pressed : control.type !== "radio" || control.checked);
  const controls = [...form.elements].filter(counts);
  for (const control of controls) {
    const { key, list } = control.dataset;
    if (key) put(body, key, () => valueOf(control));
    if (list) put(body, list, (items) => [...(items ?? []), itemOf(control)]);
  }
  for (const row of all("[data-optional]", form)) {
    if (all("input", row).every((input) => !input.value)) put(body, row.dataset.optional, () => null);
  }
  for (const control of controls) {
    if (control.dataset.removes && (control.checked || control === pressed)) put(body, control.dataset.removes, () => null);
  }
  return JSON.stringify(body, (_, value) => {
    if (!Array.isArray(value)) return value;
    const items = value.filter((item) => item !== null);
    return items.length ? items : null;
  });
}

function formDataOf(form) {
  const data = new FormData(form);
  if (!form.elements.files?.files.length) data.delete("files");
  return data;
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const pressed = event.submitter;
  if (form.ariaBusy === "true" || (pressed?.dataset.confirm && !confirm(pressed.dataset.confirm))) return;
  const content = "files" in form.dataset
    ? { body: formDataOf(form) }
    : { body: jsonOf(form, pressed), headers: { "content-type": "application/json" } };
  form.ariaBusy = "true";
  tell(form, "");
  try {
    const made = await ask(pressed?.dataset.api ?? form.dataset.api, { method: form.dataset.method ?? "POST", ...content });
    location.assign(made.page + (form.dataset.query ?? ""));
  } catch (error) {
    form.ariaBusy = "false";
    tell(form, error.message);
    all("[data-submits]", form).forEach((input) => (input.value = ""));
  }
}

all("form[data-api]").forEach((form) => form.addEventListener("submit", submit));
// The Back button may bring a page back just as it was left.
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = "false")));

// Files. No page has two boxes, so a file may be dropped anywhere on it.

for (const box of all(".drop")) {
  const input = box.querySelector("input");
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      box.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      input.files = event.dataTransfer.files;
      input.dispatchEvent(new Event("change"));
    });
  }
  input.addEventListener("change", () => {
    box.querySelector("output").textContent = [...input.files].map((file) => file.name).join("\n");
    if ("submits" in input.dataset && input.files.length) input.form.requestSubmit();
  });
}

// Choosing series

function choosing(form) {
  const rows = all(".series");
  const driver = (row) => row.querySelector("[type=checkbox]");
  const suggest = document.getElementById("suggest");
  const target = () => rows.find((row) => row.querySelector("[type=radio]:checked"));
  const pick = (input) => `${input.type} ${input.value}`;
  let objections = {};

  function tally() {
    const chosen = target();
    if (chosen) driver(chosen).checked = false;
    const count = rows.filter((row) => driver(row).checked).length;
    sessionStorage.setItem(location.pathname, JSON.stringify(all(".pick :checked").map(pick)));
    document.getElementById("count").textContent = count;
    if (suggest) document.getElementById("chosen").textContent = chosen?.querySelector("b").textContent ?? form.dataset.noTarget;
    document.getElementById("continue").disabled = suggest ? !chosen : !count;
  }

  async function advise() {
    const chosen = target();
    suggest.disabled = true;
    const found = await ask(`${form.dataset.draft}/objections?${new URLSearchParams({ target: chosen.dataset.series })}`);
    if (chosen !== target()) return;
    objections = found;
    for (const row of rows.filter((each) => !driver(each).disabled)) {
      const remark = row.querySelector(".objection");
      remark.textContent = objections[row.dataset.series] ?? "";
      remark.hidden = !remark.textContent;
    }
    suggest.disabled = false;
  }

  document.addEventListener("change", (event) => {
    tally();
    if (event.target.type === "radio") advise().catch((error) => tell(form, error.message));
  });
  suggest?.addEventListener("click", () => {
    for (const row of rows) driver(row).checked = objections[row.dataset.series] === null && !driver(row).disabled;
    tally();
  });
  document.getElementById("find").addEventListener("input", (event) => {
    const typed = event.target.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.querySelector(".about").textContent.toLowerCase().includes(typed);
    for (const rest of all(".rest")) rest.open = Boolean(typed);
    for (const file of all(".file")) file.hidden = Boolean(typed) && !file.querySelector(".series:not([hidden])");
  });
  all("#zone").forEach((zone) => (zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone));
  // Adding a file, or settling one, loads the page again.
  const kept = new Set(JSON.parse(sessionStorage.getItem(location.pathname)));
  all(".pick :enabled").forEach((input) => (input.checked = kept.has(pick(input))));
  tally();
  if (target()) advise().catch((error) => tell(form, error.message));
}

all("#choice").forEach(choosing);

// A cutoff means nothing until it is known when the target comes out.

for (const cutoff of all("[data-key='[\"cutoff\"]']")) {
  const require = () => all("[data-target] [type=time]").forEach((time) => (time.required = Boolean(cutoff.value)));
  cutoff.addEventListener("input", require);
  require();
}

// The series of one file often come out together.

for (const row of all(".timing[data-file]")) {
  const others = all(".timing[data-file]").filter((other) => other !== row && other.dataset.file === row.dataset.file);
  const copy = row.querySelector(".copy");
  row.querySelector(".triple").addEventListener("input", () => (copy.hidden = !others.length));
  copy.addEventListener("click", () => {
    const given = all(".triple input", row);
    for (const other of others) all(".triple input", other).forEach((input, place) => (input.value = given[place].value));
    copy.hidden = true;
  });
}

for (const select of all("[data-reveals]")) {
  select.addEventListener("change", () => {
    const row = document.getElementById(select.value);
    row.hidden = false;
    row.querySelector("input").focus();
    select.selectedOptions[0].remove();
    select.value = "";
  });
}

// Each kind of source has its own hint and fields.

for (const kind of all("#new-source select")) {
  const show = () => all("[data-kind]").forEach((part) => (part.hidden = part.dataset.kind !== kind.value));
  kind.addEventListener("change", show);
  show();
}

// A job's progress

async function follow(form) {
  try {
    const job = await ask(form.dataset.job);
    if (form.ariaBusy === "true") return;
    if (!["waiting", "running"].includes(job.state)) return location.replace(location.href);
    const bar = form.querySelector("progress");
    if (job.total) Object.assign(bar, { max: job.total + 1, value: job.done });
    form.querySelector("#stage").textContent = job.text;
    tell(form, "");
    setTimeout(follow, 400, form);
  } catch (error) {
    tell(form, error.message);
    setTimeout(follow, 3000, form);
  }
}

all("[data-job]").forEach(follow);
