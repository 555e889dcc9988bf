// Keeps each part of a page that is marked data-live up to date, and says so when it cannot.

const EVERY_MS = 15_000;

let selectedAt = 0;
document.addEventListener("selectionchange", () => {
  selectedAt = Date.now();
});

async function refresh() {
  const copying = !getSelection().isCollapsed && Date.now() - selectedAt < EVERY_MS;
  if (document.hidden || copying) return;
  const stale = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(4 * EVERY_MS) });
    if (reply.redirected) return location.reload(); // signed out
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!reply.ok) {
      const cause = page.getElementById("cause")?.textContent;
      throw new Error(cause ?? `The server answered ${reply.status}.`);
    }
    for (const part of document.querySelectorAll("[data-live]")) update(part, page);
    stale.hidden = true;
  } catch (error) {
    const cause = error.name === "Error" ? error.message : "The server cannot be reached.";
    stale.textContent = `These figures are out of date. ${cause}`;
    stale.hidden = false;
  }
}

function update(part, page) {
  const fresh = page.getElementById(part.id);
  if (!fresh) return;
  const details = fresh.querySelector("details");
  if (details) details.open = Boolean(part.querySelector("details")?.open);
  if (fresh.isEqualNode(part)) return;
  const controls = (within) => [...within.querySelectorAll("a, button, summary")];
  const focused = controls(part).find((control) => control === document.activeElement);
  part.replaceWith(fresh);
  controls(fresh).find((control) => control.isEqualNode(focused))?.focus({ preventScroll: true });
}

async function keepRefreshing() {
  await refresh();
  setTimeout(keepRefreshing, EVERY_MS);
}

if (document.querySelector("[data-live]")) {
  setTimeout(keepRefreshing, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
}

// Only the browser knows the public address, as a proxy need not pass it on.
for (const field of document.querySelectorAll("input.link")) {
  field.value = new URL(field.defaultValue, location.href);
  field.addEventListener("focus", () => field.select());
}

// The second click of a double click would send a form again, and its reply would hide the first.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
