// Keeps the page live. The server renders everything; this only patches the
// difference in, around what the person is doing. forms.js sends their forms.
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

const LONG_TOAST = 15_000;
const edited = new Set(); // forms with something typed that has not been sent
const holdsEdits = (node) => [...edited].some((form) => node.contains(form));
const idOf = (node) => node.getAttribute?.("id") || "";

function patch(node, next) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== next.data) node.data = next.data;
    return;
  }
  if (node.hasAttribute("data-fixed") && node.id === next.id) return; // its id says all that it holds
  if (node.matches("form[method=post]")) patchForm(node, next);
  else patchElement(node, next);
}

function patchElement(node, next) {
  const personal = (name) => name === "open" || name === "tabindex"; // a fold and the focus stay as the person left them
  for (const name of node.getAttributeNames()) {
    if (!next.hasAttribute(name) && !personal(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (node.getAttribute(name) !== value && name !== "open") node.setAttribute(name, value);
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
    if (holdsEdits(node)) {
      node.classList.add("settled");
      continue;
    }
    const refusal = node.querySelector?.("form > .refusal");
    if (refusal) toast(refusal.innerText, LONG_TOAST);
    node.remove();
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
const localDates = (words) => words.replace(/\d\d? \w{3} \d{4}, \d\d:\d\d UTC/g, (date) => (isNaN(Date.parse(date)) ? date : clock.format(new Date(date))));

function localTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    time.title = clock.format(new Date(time.dateTime));
    if (time.className === "date") time.textContent = time.title;
  }
  for (const tick of within.querySelectorAll("[data-at]")) {
    const day = "days" in tick.dataset ? { month: "short", day: "numeric" } : {};
    tick.textContent = new Date(tick.dataset.at).toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
  }
  for (const words of within.querySelectorAll(".dated, .dated > p, .dated li")) {
    for (const node of words.childNodes) if (node.nodeType === Node.TEXT_NODE) node.data = localDates(node.data);
  }
}

function show(page) {
  if (page.body.dataset.version !== document.body.dataset.version && edited.size === 0 && page.body.dataset.mark) {
    location.reload(); // the server was upgraded
    return;
  }
  const around = []; // the focused element and its ancestors
  for (let node = document.activeElement; node; node = node.parentElement) around.push(node);
  const log = $("#log");
  const following = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  localTimes(page);
  noteMoves(() => {
    for (const id of ["nav", "stop", "main"]) patch(document.getElementById(id), page.getElementById(id));
  });
  $("#me [name=csrf]").value = page.querySelector("[name=csrf]").value;
  document.title = page.title;
  document.body.dataset.mark = page.body.dataset.mark;
  document.body.toggleAttribute("data-poll", "poll" in page.body.dataset);
  if (following) $("#log")?.scrollTo({ top: $("#log").scrollHeight });
  if (!around[0]?.isConnected) {
    // A card that went to another column is a new element with the same id. Otherwise the
    // focus goes to what stood around it, from where Tab leads on, and never to another button.
    const heir = document.getElementById(idOf(around[0])) ?? around.find((node) => node.checkVisibility());
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
}

// --- Staying live -----------------------------------------------------------

const REFRESH = 30_000; // ages and presence change without an event
const RETRY = 1_500;
const POLL = 2_000; // nor does a log's growth make one
const GAP = 300; // between fetches, however busy the room
const states = { live: "Live", lost: "Reconnecting…", out: "Signed out" };
const isLive = () => document.body.dataset.mark !== "";
let source, retry, fetching, stale;
let touched = false; // since the last fetch, by a person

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
    const began = performance.now();
    try {
      const headers = touched ? {} : { "Desk-Idle": "1" };
      touched = false;
      const answer = await fetch(location.pathname + location.search, { headers, signal: AbortSignal.timeout(REFRESH) });
      const html = await answer.text();
      if (answer.ok && isLive()) show(parse(html));
      tell(answer.ok ? "live" : answer.status === 401 ? "out" : "lost");
      if (answer.ok && !source && !document.hidden || !answer.ok && answer.status !== 401) tryAgain();
    } catch {
      tell("lost");
      tryAgain();
    }
    await new Promise((done) => setTimeout(done, GAP + Math.min(performance.now() - began, POLL))); // a heavy page asks less often
  }
  fetching = false;
}

function poll() {
  if ("poll" in document.body.dataset && !document.hidden) refresh();
  setTimeout(poll, POLL);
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

// --- The frame --------------------------------------------------------------

let toastTimer;

function toast(words, life = 5_000) {
  $("#toast").textContent = localDates(words);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), life);
}

addEventListener("input", ({ target }) => {
  if (target.id === "theme") root.dataset.theme = stored("localStorage", "theme", target.value);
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
  if (key === "Escape") {
    const menu = $(".menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((c) => c.getAttribute("aria-keyshortcuts") === key && c.checkVisibility());
  if (!control) return;
  event.preventDefault();
  if (control.matches("a, [type=checkbox]")) control.click();
  else control.focus();
});

for (const kind of ["keydown", "pointerdown", "wheel"]) addEventListener(kind, () => (touched = true), { passive: true });

addEventListener("DOMContentLoaded", () => {
  localTimes(document);
  $("#theme").value = root.dataset.theme;
  $(".graph [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  $("#chart")?.scrollTo({ left: $("#chart").scrollWidth });
  $("#log")?.scrollTo({ top: $("#log").scrollHeight });
  setInterval(refresh, REFRESH);
  poll();
});
addEventListener("pageshow", connect);
addEventListener("pagehide", () => source?.close());
document.addEventListener("visibilitychange", () => {
  connect();
  if (!document.hidden) refresh();
});
