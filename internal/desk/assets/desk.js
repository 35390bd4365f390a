// Keeps the page live and sends forms without leaving it. The server renders
// everything; this only patches the difference in, around what the person is doing.
"use strict";

const $ = (selector) => document.querySelector(selector);
const root = document.documentElement;
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// A browser may refuse storage, and the desk works without it.
function stored(area, key, value) {
  try {
    if (value !== undefined) window[area].setItem(key, value);
    return window[area].getItem(key) ?? "";
  } catch {
    return value ?? "";
  }
}

root.classList.add("script");
root.dataset.theme = stored("localStorage", "theme");

// --- Patching ---------------------------------------------------------------

const edited = new Set(); // forms with something typed that has not been sent
const holdsEdits = (node) => [...edited].some((form) => node.contains(form));
const idOf = (node) => node.getAttribute?.("id") || "";

function patch(node, next) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== next.data) node.data = next.data;
    return;
  }
  if (edited.has(node)) {
    // After a new sign-in in another tab, what was typed can still be sent.
    node.elements.csrf.value = next.elements.csrf?.value ?? node.elements.csrf.value;
    return;
  }
  const personal = (name) => name === "open"; // a fold stays as the person left it
  for (const name of node.getAttributeNames()) {
    if (!next.hasAttribute(name) && !personal(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, next);
}

// Children are paired by id, and those without one by their order.
function patchChildren(parent, next) {
  const old = [...parent.childNodes];
  const named = new Map(old.filter(idOf).map((node) => [idOf(node), node]));
  const unnamed = old.filter((node) => !idOf(node) && !node.isRefusal);
  const wanted = [...next.childNodes].map((child) => {
    let node = named.get(idOf(child));
    if (!idOf(child)) {
      const at = unnamed.findIndex((other) => other.nodeName === child.nodeName);
      if (at >= 0) [node] = unnamed.splice(at, 1);
    }
    if (node?.nodeName !== child.nodeName) return child;
    patch(node, child);
    return node;
  });
  const kept = new Set(wanted);
  for (const node of old) {
    if (kept.has(node) || node.isRefusal) continue;
    if (holdsEdits(node)) node.classList.add("settled");
    else node.remove();
  }
  // Moving a node would take the focus from it, so the others move around that one.
  const place = (node) => {
    while (at && !kept.has(at)) at = at.nextSibling;
    if (node === at || (node.parentNode === parent && node.contains(document.activeElement))) at = node.nextSibling;
    else parent.insertBefore(node, at);
  };
  let at = parent.firstChild;
  wanted.forEach(place);
}

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    time.title = clock.format(new Date(time.dateTime));
    if (time.className === "date") time.textContent = time.title;
  }
}

function show(page) {
  if (page.body.dataset.version !== document.body.dataset.version && edited.size === 0 && page.body.dataset.mark) {
    location.reload(); // the server was upgraded
    return;
  }
  const focused = document.activeElement;
  localTimes(page);
  for (const id of ["nav", "main"]) patch(document.getElementById(id), page.getElementById(id));
  $(".menu [name=csrf]").value = page.querySelector("[name=csrf]").value;
  document.title = page.title;
  document.body.dataset.mark = page.body.dataset.mark;
  // A card that went to another column is a new element with the same id.
  if (!focused.isConnected) document.getElementById(idOf(focused))?.focus({ preventScroll: true });
}

// --- Staying live -----------------------------------------------------------

const REFRESH = 30_000; // ages and presence change without an event
const RETRY = 1_500;
const GAP = 300; // between fetches, however busy the room
const states = { live: "Live", lost: "Reconnecting…", out: "Signed out" };
const isLive = () => document.body.dataset.mark !== "";
let source, retry, fetching, stale;

function tell(state) {
  const badge = $("#live");
  if (badge.dataset.state === state) return;
  badge.dataset.state = state;
  badge.textContent = states[state];
  if (state === "out") toast("You are signed out. Run “dispatch desk” for a new link; what you typed stays here.", 60_000);
}

function tryAgain() {
  clearTimeout(retry);
  retry = setTimeout(connect, RETRY);
}

async function refresh() {
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale && isLive()) {
    stale = false;
    try {
      const answer = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(REFRESH) });
      const html = await answer.text();
      if (answer.ok && isLive()) show(parse(html));
      tell(answer.ok ? "live" : answer.status === 401 ? "out" : "lost");
      if (answer.ok && !source && !document.hidden || !answer.ok && answer.status !== 401) tryAgain();
    } catch {
      tell("lost");
      tryAgain();
    }
    await new Promise((done) => setTimeout(done, GAP));
  }
  fetching = false;
}

// A browser keeps only six connections to a server, so a hidden tab gives up
// its stream and makes do with the slow refresh, which keeps its title current.
function connect() {
  source?.close();
  source = null;
  if (document.hidden || !isLive()) return;
  const stream = (source = new EventSource("/events"));
  stream.onmessage = ({ data }) => {
    if (data !== document.body.dataset.mark || $("#live").dataset.state === "lost") refresh();
    else tell("live");
  };
  stream.onerror = () => {
    stream.close();
    source = null;
    refresh(); // which finds out why, and tries again
  };
}

// --- Forms ------------------------------------------------------------------

let toastTimer;

function toast(words, life = 5_000) {
  $("#toast").textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), life);
}

function refuse(form, why) {
  const note = Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent: why, isRefusal: true });
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

async function send(form, button) {
  const { date, zone } = form.elements;
  if (date?.value) zone.value = new Date(date.value).getTimezoneOffset();
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" }, signal: AbortSignal.timeout(2 * REFRESH) });
  const content = await answer.text();
  if (answer.status === 401) return refuse(form, "You are signed out. Sign in again in another tab, then send this again.");
  if (!answer.ok) return refuse(form, JSON.parse(content).error);
  edited.delete(form);
  if (answer.headers.get("Content-Type") !== "application/json") {
    // A code or a link, which has no address of its own to go to.
    edited.clear();
    show(parse(content));
    connect();
    $("#live").textContent = "";
    return $("#copy").focus();
  }
  const { said, go } = JSON.parse(content);
  // Whatever was typed while the answer was on its way is not sent yet.
  if (String(new URLSearchParams(new FormData(form, button))) === String(body)) form.reset();
  else edited.add(form);
  if (go) {
    stored("sessionStorage", "said", said);
    return location.assign(go);
  }
  form.closest("details")?.removeAttribute("open");
  toast(said);
  refresh();
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (form.sending) return;
  form.sending = true;
  form.querySelector(".refusal")?.remove();
  try {
    await send(form, event.submitter);
  } catch {
    refuse(form, "The server did not answer. What you wrote is still here: send it again once the desk is live.");
  }
  form.sending = false;
});

addEventListener("input", ({ target }) => {
  if (target.id === "theme") root.dataset.theme = stored("localStorage", "theme", target.value);
  if (target.form?.method !== "post") return;
  const changed = (field) => field.matches("select, :checked, [type=checkbox]") || field.value !== field.defaultValue;
  if ([...target.form.querySelectorAll("input, select, textarea")].some(changed)) edited.add(target.form);
  else if (edited.delete(target.form) && target.closest(".settled")) refresh();
});

addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  if (target.id !== "copy") return;
  getSelection().selectAllChildren($("#secret"));
  try {
    await navigator.clipboard.writeText($("#secret").textContent);
    toast("Copied.");
  } catch {
    toast("It is selected: copy it with your keyboard.");
  }
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (key === "Escape") {
    const menu = $(".menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  } else if (key === "Enter" && modified) {
    // With several buttons, which one is meant is the person's to say. One that needs no text is not meant.
    const buttons = target.form?.querySelectorAll("button:not([formnovalidate])");
    if (buttons?.length === 1) buttons[0].click();
  } else if (!modified && !event.altKey && !target.closest("form")) {
    if (key === "/") {
      event.preventDefault();
      $("#q").focus();
    }
    if (key === "n" && edited.size === 0) $("#new").click();
  }
});

addEventListener("DOMContentLoaded", () => {
  localTimes(document);
  $("#theme").value = root.dataset.theme;
  $(".graph [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  $("#chart")?.scrollTo({ left: $("#chart").scrollWidth });
  toast(stored("sessionStorage", "said"));
  stored("sessionStorage", "said", "");
  setInterval(refresh, REFRESH);
});
addEventListener("pageshow", connect);
addEventListener("pagehide", () => source?.close());
document.addEventListener("visibilitychange", () => {
  connect();
  if (!document.hidden) refresh();
});
