// Keeps a page current. It asks for the page again unless its edition is the same, and swaps the parts that differ.
"use strict";

const LIVE_POLL_MS = 1500;
// A form that has just changed takes no click, since the pointer may have been on its way to another button.
const LIVE_SETTLE_MS = 800;
const live = document.querySelector("[data-edition]");
const asServed = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

// A note that was being typed outlasts its form, which may go and come back.
let note = "";

function swap(part, fresh) {
  const before = part.querySelector("textarea");
  const wasTyping = before === document.activeElement;
  note = before?.value ?? note;
  asServed.set(part.id, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  const after = part.querySelector("textarea");
  if (after) after.value = note;
  if (after && wasTyping) after.focus({ preventScroll: true });
  for (const buttons of part.querySelectorAll(".buttons")) {
    buttons.inert = true;
    setTimeout(() => (buttons.inert = false), LIVE_SETTLE_MS);
  }
}

async function refresh() {
  const response = await session.fetchIfChanged(document.body.dataset.address, live.dataset.edition);
  if (response.status === 200 && !document.querySelector("[aria-busy]")) {
    const page = await parse(response);
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (fresh && fresh.innerHTML !== asServed.get(part.id)) swap(part, fresh);
    }
    live.dataset.edition = page.querySelector("[data-edition]").dataset.edition;
  }
  return response.ok;
}

async function keepCurrent() {
  const isCurrent = document.hidden || (await refresh().catch((error) => error instanceof SignedOut));
  document.getElementById("offline").hidden = isCurrent;
  setTimeout(keepCurrent, LIVE_POLL_MS);
}

setTimeout(keepCurrent, LIVE_POLL_MS);
