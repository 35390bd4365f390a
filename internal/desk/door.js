// Browsers send a host's cookies to all of its ports, so on 127.0.0.1 every other local server would get
// the sign-in. Storage is kept apart by port, so this browser keeps a name there that only it knows, and goes to that.
const page = document.querySelector("main");
page.hidden = true;
(async () => {
  if (location.protocol !== "http:") throw new Error("a certificate has no other name");
  const there = new URL(location);
  there.hostname = localStorage.desk ||= `desk-${crypto.randomUUID().slice(-12)}.localhost`;
  await fetch(there.origin + "/health", { mode: "no-cors", signal: AbortSignal.timeout(3000) });
  location.replace(there);
})().catch(() => (page.hidden = false));
