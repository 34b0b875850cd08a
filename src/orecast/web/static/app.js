// What particular pages do before their forms are sent. forms.js, which is loaded first, sends them.
"use strict";

// Choosing series

function choosing(form) {
  const rows = all(".series:not([data-unusable])");
  const driver = (row) => row.querySelector("[type=checkbox]");
  const suggest = document.getElementById("suggest");
  const target = () => rows.find((row) => row.querySelector("[type=radio]:checked"));
  let objections = {};

  function tally() {
    const chosen = target();
    if (chosen) driver(chosen).checked = false;
    const count = rows.filter((row) => driver(row).checked).length;
    document.getElementById("count").textContent = count;
    if (suggest) document.getElementById("chosen").textContent = chosen?.querySelector("b").textContent ?? form.dataset.noTarget;
    document.getElementById("continue").disabled = suggest ? !chosen : !count;
  }

  async function advise() {
    const chosen = target();
    suggest.disabled = true;
    const query = new URLSearchParams({ target: chosen.dataset.series });
    const [found, copies] = await Promise.all(["objections", "copies"].map((name) => ask(`${form.dataset.draft}/${name}?${query}`)));
    if (chosen !== target()) return;
    objections = found;
    for (const row of rows) {
      const remark = row.querySelector(".objection");
      remark.textContent = objections[row.dataset.series] ?? "";
      remark.hidden = !remark.textContent;
      driver(row).disabled = copies.includes(row.dataset.series);
      driver(row).checked &&= !driver(row).disabled;
    }
    suggest.disabled = false;
    tally();
  }

  document.addEventListener("change", (event) => {
    tally();
    if (event.target.type === "radio" && target()) advise().catch((refusal) => refuse(form, refusal));
  });
  // It ticks only what the search shows, and unfolds what it ticks.
  suggest?.addEventListener("click", () => {
    for (const row of rows.filter((each) => !each.hidden && objections[each.dataset.series] === null)) {
      driver(row).checked = true;
      reveal(row);
    }
    tally();
    keep(form);
  });
  document.getElementById("find").addEventListener("input", (event) => {
    const typed = event.target.value.trim().toLowerCase();
    for (const row of all(".series")) row.hidden = !row.querySelector(".about").textContent.toLowerCase().includes(typed);
    for (const rest of all(".rest")) rest.open = Boolean(typed || rest.querySelector(":checked"));
    for (const file of all(".file")) file.hidden = Boolean(typed) && !file.querySelector(".series:not([hidden])");
  });
  all("#zone").forEach((zone) => (zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone));
  all(".series :checked").forEach(reveal);
  tally();
  if (target()) advise().catch((refusal) => refuse(form, refusal));
}

all("#choice").forEach(choosing);

// A new target may need figures of its own.

for (const box of all("[data-opens]")) {
  const fields = document.getElementById(box.dataset.opens);
  if (fields) box.addEventListener("change", () => (fields.hidden = fields.disabled = !box.checked));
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
    keep(copy.form);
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

// Each kind of source or formula has its own hints and fields.

for (const kind of all("select[data-key='[\"kind\"]']")) {
  const show = () => all("[data-kind]", kind.form).forEach((part) => (part.hidden = part.dataset.kind !== kind.value));
  kind.addEventListener("change", show);
  show();
}

// A page that tells of a job shows what is true once that has ended, unless files or a form of its own would be lost.

for (const notice of all("[data-follows]")) {
  const stage = notice.querySelector(".stage");
  follow(notice.dataset.follows, "ended", stage, notice.querySelector("progress")).then((job) => {
    if (job.state === "done" && job.showings && job.showings === Number(notice.dataset.showings)) notice.remove();
    else if (document.querySelector(".dropped li, form[aria-busy=true]")) stage.textContent = job.text;
    else go("");
  });
}

// On a narrow screen, a row of tabs scrolls to the one that is open.

for (const tab of all(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.offsetLeft - 40;
