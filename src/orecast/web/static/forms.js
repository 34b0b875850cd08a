// The one way in which every form is sent, refused and kept. Whatever comes back is set as text, never as HTML.
// templates/forms.html describes the attributes.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const words = document.getElementById("words");
const fromTemplate = (selector) => words.content.querySelector(selector).cloneNode(true);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Rejects with a refusal: its `text`, its `fields`, and the `page` that has them.
async function ask(address, options) {
  const response = await fetch(address, options).catch(() => Promise.reject({ text: words.dataset.offline }));
  const answer = await response.json().catch(() => Promise.reject({ text: words.dataset.offline }));
  return response.ok ? answer : Promise.reject(answer);
}

// From a form to its request

const controlsOf = (form) => [...form.elements].filter((control) => !control.matches(":disabled, fieldset"));

function put(body, path, change) {
  const keys = JSON.parse(path);
  const last = keys.length - 1;
  const fresh = (next) => (typeof next === "number" ? [] : Object.create(null));
  const table = keys.slice(0, last).reduce((outer, key, place) => (outer[key] ??= fresh(keys[place + 1])), body);
  table[keys[last]] = change(table[keys[last]]);
}

// What is no number goes as it was typed, for the server to refuse.
function numberOf(typed, scale) {
  const text = typed.normalize("NFKC").replace("−", "-").replace("。", ".").replace(scale > 1 ? /[\s%]/g : /\s/g, "");
  if (!/^[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/.test(text)) return typed;
  return Number((text.replaceAll(",", "") / scale).toPrecision(12));
}

function valueOf(control) {
  // A box whose default is yes has nothing to state while it stays ticked.
  if ("default" in control.dataset) return control.checked ? null : false;
  if (control.type === "checkbox") return control.checked || null;
  if (!control.value.trim()) return null;
  return control.dataset.scale ? numberOf(control.value, Number(control.dataset.scale)) : control.value;
}

function itemOf(control) {
  if (control.type !== "checkbox") return valueOf(control);
  return control.checked !== "unticked" in control.dataset ? control.value : null;
}

const isBlank = (row) => all("input, select", row).every((control) => !control.value.trim());

function jsonOf(form, pressed) {
  const body = Object.create(null);
  const counts = (control) => (control.tagName === "BUTTON" ? control === pressed : control.type !== "radio" || control.checked);
  const controls = controlsOf(form).filter(counts);
  for (const control of controls) {
    const { key, list } = control.dataset;
    if (key) put(body, key, () => valueOf(control));
    if (list) put(body, list, (items) => [...(items ?? []), itemOf(control)]);
  }
  for (const row of all("[data-optional]", form).filter(isBlank)) put(body, row.dataset.optional, () => null);
  for (const control of controls) {
    if (control.dataset.removes && (control.checked || control === pressed)) put(body, control.dataset.removes, () => null);
  }
  return JSON.stringify(body, (_, value) => {
    if (!Array.isArray(value)) return value;
    const items = value.filter((item) => item !== null);
    return items.length ? items : null;
  });
}

function requestOf(form, pressed) {
  const method = form.dataset.method ?? "POST";
  const { revision } = document.querySelector("main").dataset;
  if (!("files" in form.dataset)) return { method, body: jsonOf(form, pressed), headers: { "content-type": "application/json", revision } };
  const body = new FormData(form);
  if (!form.elements.files?.files.length) body.delete("files");
  return { method, body };
}

// A refusal, at its field

// The place of a control's value in what was sent, from which blank rows and boxes are left out.
function pathOf(control) {
  const { key, list, at } = control.dataset;
  const path = JSON.parse(key ?? list ?? at ?? JSON.stringify([control.name]));
  if (list) {
    const sent = controlsOf(control.form).filter((other) => other.dataset.list === list && itemOf(other) !== null);
    return [...path, sent.indexOf(control)];
  }
  const place = path.findIndex((step) => typeof step === "number");
  if (place < 0) return path;
  const table = JSON.stringify(path.slice(0, place));
  const alike = (row) => JSON.stringify(JSON.parse(row.dataset.optional).slice(0, -1)) === table && !isBlank(row);
  return path.with(place, all("[data-optional]", control.form).filter(alike).indexOf(control.closest("[data-optional]")));
}

// The control at one of these paths or within it, or failing that the nearest in the same table.
function controlAt(form, fields) {
  const shown = (control) => control.tagName !== "BUTTON" && control.type !== "hidden" && !control.closest("[hidden]");
  const offered = controlsOf(form).filter((control) => shown(control) && (control.type !== "radio" || control.checked));
  const paths = new Map(offered.map((control) => [control, pathOf(control)]));
  const under = (path) => offered.filter((control) => path.every((step, place) => step === paths.get(control)[place]));
  const tables = fields.filter((path) => path.length > 2).map((path) => path.slice(0, -1));
  const found = [...fields, ...tables].map(under).find((controls) => controls.length);
  const lone = () => offered.find((control) => fields.some((path) => `${paths.get(control)}` === path[0]));
  return found ? (found.find((control) => control.value) ?? found[0]) : lone();
}

function clearRefusal(form) {
  for (const control of controlsOf(form).filter((each) => each.ariaInvalid)) {
    control.ariaInvalid = null;
    control.removeAttribute("aria-describedby");
  }
  document.getElementById("error")?.remove();
  form.querySelector(".fault").hidden = true;
}

function reveal(control) {
  for (let outer = control.parentElement; outer !== document.body; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
    if (outer.matches("[data-optional]")) outer.hidden = false;
  }
}

function refuse(form, refusal, control = controlAt(form, refusal.fields ?? [])) {
  clearRefusal(form);
  for (const [name, value] of Object.entries(refusal.fill ?? {})) form.elements[name].value = value;
  const note = control ? make("p", { id: "error", className: "error", role: "alert" }) : form.querySelector(".fault");
  note.textContent = control ? refusal.text : (refusal.detail ?? refusal.text);
  note.hidden = false;
  const { study } = document.querySelector("main").dataset;
  if (study && refusal.page && study + refusal.page !== location.pathname) {
    note.append(" ", make("a", { href: study + refusal.page, textContent: words.dataset.go_there }));
  }
  if (refusal.stale) note.append(" ", make("a", { href: location.pathname + location.search, textContent: words.dataset.load_again }));
  if (control) {
    control.ariaInvalid = "true";
    control.setAttribute("aria-describedby", note.id);
    reveal(control);
    (control.closest(".field, .series, .value") ?? control.closest("label")?.parentElement ?? control.parentElement).append(note);
    control.focus({ preventScroll: true });
  }
  note.scrollIntoView({ block: control ? "center" : "nearest" });
}

// What was typed is kept in this tab until it has been saved, so that leaving the page loses nothing.

const keptAs = (form) => `${form.dataset.api} ${form.getAttribute("id")}`;
const keeps = (form) => form.hasAttribute("id") && !("secret" in form.dataset);
const isTick = (control) => ["checkbox", "radio"].includes(control.type);
const stateOf = (control) => (isTick(control) ? control.checked : control.value);
const firstStates = new Map();

// Each control that can be typed in, by a name that it keeps when the page has changed around it.
function typedControls(form) {
  const named = new Map();
  for (const control of form.elements) {
    if (control.matches("button, fieldset, [type=file], [type=hidden]:not([data-dates]), [data-reveals]")) continue;
    const { key, list, at, removes } = control.dataset;
    let name = `${key ?? list ?? at ?? removes ?? control.name} ${isTick(control) ? control.value : ""}`;
    while (named.has(name)) name += "+";
    named.set(name, control);
  }
  return [...named];
}

function keep(form, job) {
  if (!keeps(form)) return;
  const controls = typedControls(form);
  const changed = controls.filter(([, control]) => stateOf(control) !== firstStates.get(control));
  // A figure is kept with its date, so that it is not taken for a later day's.
  const kept = [...changed, ...controls.filter(([, control]) => "dates" in control.dataset)];
  const states = Object.fromEntries(kept.map(([name, control]) => [name, stateOf(control)]));
  if (changed.length) sessionStorage.setItem(keptAs(form), JSON.stringify({ states, job }));
  else sessionStorage.removeItem(keptAs(form));
}

async function restore(form) {
  const controls = typedControls(form);
  for (const [, control] of controls) firstStates.set(control, stateOf(control));
  const kept = JSON.parse(sessionStorage.getItem(keptAs(form)));
  const job = kept?.job && (await ask(`/api/jobs/${kept.job}`).catch(() => null));
  if (job?.state === "done") sessionStorage.removeItem(keptAs(form));
  if (!kept || job?.state === "done" || (job && isActive(job))) return;
  const changed = controls.filter(([name, control]) => name in kept.states && kept.states[name] !== stateOf(control));
  for (const [name, control] of changed) {
    control[isTick(control) ? "checked" : "value"] = kept.states[name];
    reveal(control);
  }
  for (const [, control] of changed) control.dispatchEvent(new Event("change", { bubbles: true }));
  if (!changed.length || "quiet" in form.dataset) return;
  const notice = fromTemplate(".restored");
  notice.querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(keptAs(form));
    location.reload();
  });
  form.prepend(notice);
}

// Jobs. The server holds each request until the job ends or a moment has passed, so its end is known at once.

const isActive = (job) => ["waiting", "running"].includes(job.state);

// With `until` as "shown", it does not wait for the reports of a forecast that the pages can already show.
async function follow(key, until, stage, bar) {
  for (;;) {
    const job = await ask(`/api/jobs/${key}?wait=0.5&until=${until}`).catch((refusal) => refusal);
    // It has ended, or the server no longer knows it.
    if (job.detail || (job.state && !isActive(job))) return job;
    if (until === "shown" && job.showings) return job;
    stage.textContent = job.text;
    if (bar && job.total) Object.assign(bar, { max: job.total + 1, value: job.done });
    if (!job.state) await new Promise((wake) => setTimeout(wake, 2000));
  }
}

// The form stays, with its files, until the job has gone well.
async function seeThrough(form, key) {
  keep(form, key);
  const working = fromTemplate(".working");
  form.querySelector(".fault").after(working);
  working.querySelector("button").addEventListener("click", () => ask(`/api/jobs/${key}/cancel`, { method: "POST" }));
  const job = await follow(key, "shown", working.querySelector("b"), working.querySelector("progress"));
  if (job.state === "done" || isActive(job)) return job;
  working.remove();
  return Promise.reject(job.refusal ?? { text: job.detail ?? words.dataset.not_stored });
}

// Sending

function go(address) {
  // An empty address is this page, which a mere change of anchor would not load again.
  const here = location.pathname + location.search;
  if ([here, ""].includes(address.split("#")[0])) location.replace(here);
  else location.assign(address);
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const pressed = event.submitter;
  if (form.ariaBusy === "true" || (pressed?.dataset.confirm && !confirm(pressed.dataset.confirm))) return;
  // A date or time that is half filled in has no value, and would pass for an empty one.
  const wanting = !pressed?.formNoValidate && controlsOf(form).find((control) => !control.validity.valid);
  if (wanting) return refuse(form, { text: words.dataset[wanting.validity.badInput ? "incomplete" : "needed"] }, wanting);
  form.ariaBusy = "true";
  clearRefusal(form);
  try {
    let made = await ask(pressed?.dataset.api ?? form.dataset.api, requestOf(form, pressed));
    if (made.page.startsWith("/jobs/") && !("leaves" in form.dataset)) made = await seeThrough(form, made.id);
    sessionStorage.removeItem(keptAs(form));
    go(form.dataset.then ?? made.page);
  } catch (refusal) {
    form.ariaBusy = "false";
    refuse(form, refusal instanceof Error ? { text: refusal.message } : refusal);
    keep(form);
    all("[data-submits]", form).forEach((input) => (input.value = ""));
  }
}

for (const form of all("form[data-api]")) {
  form.noValidate = true;
  form.addEventListener("submit", submit);
}
for (const type of ["input", "change"]) {
  addEventListener(type, ({ target }) => target.form?.dataset.api && target.form.ariaBusy !== "true" && keep(target.form));
}
// Once each page's own script has set its controls up.
addEventListener("DOMContentLoaded", () => all("form[data-api]").filter(keeps).forEach(restore));
// The Back button may bring a page back just as it was left, which is no longer what is true.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Files. No page has two boxes, so a file may be dropped anywhere on it.

for (const box of all(".dropping")) {
  const input = box.querySelector("input");
  let files = [];

  function list() {
    const transfer = new DataTransfer();
    files.forEach((file) => transfer.items.add(file));
    input.files = transfer.files;
    const items = files.map((file) => {
      const button = make("button", { type: "button", className: "link", textContent: words.dataset.take_off });
      button.addEventListener("click", () => {
        files = files.filter((other) => other !== file);
        list();
      });
      const item = make("li", { textContent: `${file.name} ` });
      item.append(button);
      return item;
    });
    box.querySelector("ul").replaceChildren(...items);
  }

  function add(more) {
    if ("submits" in input.dataset) {
      input.files = more;
      if (more.length) input.form.requestSubmit();
      return;
    }
    const same = (one, other) => ["name", "size", "lastModified"].every((key) => one[key] === other[key]);
    files = [...files.filter((file) => ![...more].some((other) => same(file, other))), ...more];
    list();
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      box.classList.toggle("over", type === "dragover");
      if (type === "drop") add(event.dataTransfer.files);
    });
  }
  input.addEventListener("change", () => add(input.files));
}
