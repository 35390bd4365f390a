// Sends forms without leaving the page, and sees to it that nothing typed is
// lost and that no press lands on something which the person has not seen.
"use strict";

// --- What was typed ---------------------------------------------------------

const controls = (form) => [...form.querySelectorAll("input:not([type=hidden]), select, textarea")];
const ticks = (control) => control.matches("[type=checkbox], [type=radio]");
const seenIn = (form) => [...form.querySelectorAll("[name=seen]")];
const versions = (form) => seenIn(form).map((input) => input.value);

function isChanged(control) {
  if (ticks(control)) return control.checked !== control.defaultChecked;
  if (control.matches("select")) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
  return control.value !== control.defaultValue;
}

const typedIn = (form) => controls(form).filter(isChanged).map(({ name, value, checked }) => ({ name, value, checked }));

function retype(form, typed) {
  for (const { name, value, checked } of typed) {
    const control = controls(form).find((c) => c.name === name && (!ticks(c) || c.value === value));
    if (!control) continue;
    if (ticks(control)) control.checked = checked;
    else control.value = value;
  }
  keep(form);
}

// Unsent words last as long as the tab, with the versions that they were written about.
const draftKey = (form) => ["draft", location.pathname + location.search, idOf(form.closest("[id]")), form.getAttribute("action")].join(" ");

function keep(form) {
  const typed = typedIn(form);
  if (typed.length > 0) edited.add(form);
  else edited.delete(form);
  if (form.matches("#several")) showTicked(form);
  else stored("sessionStorage", draftKey(form), typed.length > 0 ? JSON.stringify({ typed, seen: versions(form) }) : "");
}

function recall(form) {
  const draft = stored("sessionStorage", draftKey(form));
  if (!draft) return;
  const { typed, seen } = JSON.parse(draft);
  seenIn(form).forEach((input, i) => (input.value = seen[i] ?? input.value));
  retype(form, typed);
  for (const control of controls(form).filter(isChanged)) control.closest("details")?.setAttribute("open", "");
}

function forget(form) {
  form.reset();
  keep(form);
}

// --- What was seen ----------------------------------------------------------

// A form that is being filled in, or that one press would send, keeps the versions with which it came. So the
// server refuses it once, and says what has changed. Only then does it catch up, around what was typed.
function patchForm(form, next) {
  if (form.catchesUp) {
    form.catchesUp = false;
    const typed = typedIn(form);
    patchElement(form, next);
    form.reset();
    retype(form, typed);
  } else if (edited.has(form) || (form.closest(".decides, details[open]") && String(versions(form)) !== String(versions(next)))) {
    // After a new sign-in in another tab, it can still be sent.
    form.elements.csrf.value = next.elements.csrf?.value ?? form.elements.csrf.value;
  } else {
    patchElement(form, next);
  }
}

const STEADY = 600; // how long a button stands still before a pointer can press it

// noteMoves marks the decisions that an update brings or shifts.
function noteMoves(update) {
  const places = () => new Map([...document.querySelectorAll(".decides form")].map((form) => [form, form.getBoundingClientRect().top]));
  const before = places();
  update();
  for (const [form, top] of places()) {
    if (!(Math.abs(before.get(form) - top) < 4)) form.steadyAt = performance.now() + STEADY;
  }
}

// The second half of a double click, or a click that was meant for what stood here a moment ago, presses nothing.
addEventListener("click", (event) => {
  const form = event.target.closest("button")?.form;
  if (form?.method !== "post" || event.detail === 0) return;
  if (event.detail > 1) {
    event.preventDefault();
  } else if (performance.now() < form.steadyAt) {
    event.preventDefault();
    toast("That had only just moved there, so nothing was sent.");
  }
}, { capture: true });

// --- Sending ----------------------------------------------------------------

function refuse(form, why, changes = []) {
  const element = (tag, words) => Object.assign(document.createElement(tag), { textContent: localDates(words) });
  const note = Object.assign(element("div", ""), { className: "refusal", role: "alert", isRefusal: true });
  note.append(element("p", why), element("ul", ""));
  note.lastChild.append(...changes.map((change) => element("li", change)));
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

function tellOutcome({ said, caution }) {
  toast(caution ? `${said} ${caution}` : said, caution ? LONG_TOAST : undefined);
}

async function send(form, button) {
  const { date, defer, value, zone } = form.elements;
  // A date is in the zone as it will be on that day.
  const day = Date.parse((date ?? defer ?? value)?.value.match(/^\s*\d{4}\b.*/)?.[0]);
  if (zone) zone.value = new Date(day || Date.now()).getTimezoneOffset();
  const body = new URLSearchParams(new FormData(form, button));
  const sent = JSON.stringify(typedIn(form));
  const answer = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" }, signal: AbortSignal.timeout(2 * REFRESH) });
  const content = await answer.text();
  if (answer.status === 401) return refuse(form, "You are signed out. Sign in again in another tab, then send this again.");
  if (!answer.ok) {
    const { error, changes, stale } = JSON.parse(content);
    refuse(form, error, changes);
    if (stale) form.catchesUp = true;
    return stale && refresh();
  }
  if (answer.headers.get("Content-Type") !== "application/json") {
    // A code, a link or a preview, which has no address of its own to go to.
    if (!form.matches("#plan-form")) forget(form);
    edited.clear();
    show(parse(content));
    connect();
    $("#live").textContent = "";
    return $("#copy, #preview").focus();
  }
  const outcome = JSON.parse(content);
  // Whatever was typed while the answer was on its way is not sent yet.
  if (JSON.stringify(typedIn(form)) === sent) forget(form);
  if (outcome.go) {
    stored("sessionStorage", "outcome", content);
    return location.assign(outcome.go);
  }
  const fold = (button ?? form).closest("details");
  fold?.removeAttribute("open");
  fold?.querySelector("summary").focus();
  form.catchesUp = true;
  tellOutcome(outcome);
  refresh();
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if ("plain" in form.dataset) return sessionStorage.clear(); // it signs out
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.sending) return;
  form.sending = true;
  form.querySelector(":scope > .refusal")?.remove();
  try {
    await send(form, event.submitter);
  } catch {
    refuse(form, "The server did not answer. What you wrote is still here: send it again once the desk is live.");
  }
  form.sending = false;
});

// --- Several needs at once --------------------------------------------------

function showTicked(form) {
  $("#ticked").textContent = `${form.querySelectorAll("[name=need]:checked").length} ticked`;
  form.elements.value.placeholder = form.elements.do.selectedOptions[0].dataset.hint ?? "";
}

// --- Events -----------------------------------------------------------------

addEventListener("input", ({ target }) => {
  const form = target.form;
  if (form?.method !== "post") return;
  if (target.id === "tick-all") for (const box of form.querySelectorAll("[name=need]")) box.checked = target.checked;
  const wasEdited = edited.has(form);
  keep(form);
  if (wasEdited && !edited.has(form)) refresh(); // it has missed updates, or its matter is settled
});

addEventListener("click", ({ target }) => {
  if (target.matches(".cancel")) forget(target.closest("form"));
});

addEventListener("keydown", (event) => {
  const { key, target, repeat } = event;
  const modified = event.ctrlKey || event.metaKey;
  // A key that is held down presses once, or it would go on past a refusal.
  if (key === "Enter" && repeat && (modified || !target.matches("textarea"))) return event.preventDefault();
  if (key !== "Enter" || !modified) return;
  // With several buttons, which one is meant is the person's to say. One that needs no text is not meant.
  const buttons = target.form?.querySelectorAll("button:not([formnovalidate])");
  if (buttons?.length === 1) buttons[0].click();
});

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("form[method=post]").forEach(recall);
  tellOutcome(JSON.parse(stored("sessionStorage", "outcome") || '{"said": ""}'));
  stored("sessionStorage", "outcome", "");
});
