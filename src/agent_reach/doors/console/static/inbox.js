// The inbox works without this. It keeps the list current, and answers without leaving the page.
"use strict";

const POLL_MS = 3000;
// A card that has just arrived takes no click, since the pointer may have been on its way to something else.
const ARRIVAL_MS = 800;
const queue = document.getElementById("queue");
const pulse = document.getElementById("pulse");
const ticked = document.getElementById("ticked");
const tickAll = document.getElementById("tick-all");
const tally = document.getElementById("tally");
const clear = document.getElementById("clear");
// A poll that an answer has overtaken would bring its card back.
let answers = 0;

const fill = (sentence, values) => sentence.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const paragraph = (text, className) => Object.assign(document.createElement("p"), { className, textContent: text });
const boxes = () => [...queue.querySelectorAll("article[id] .tick input")];
const isBusy = (element) => element.matches("[aria-busy], :has([aria-busy])");

// Cards

// The outcome lies over the form, so the card keeps its size. Text that was not sent stays in view beside it.
function close(card, outcome, wasSent) {
  const foot = card.querySelector(".foot") ?? card;
  const hadFocus = foot.contains(document.activeElement);
  const isDraft = !wasSent && [...foot.querySelectorAll("textarea, input")].some(isTyped);
  card.removeAttribute("id");
  card.classList.add("closed", isDraft ? "draft" : "covered");
  for (const control of card.querySelectorAll("button, .tick input")) Object.assign(control, { disabled: true, checked: false });
  if (isDraft) outcome.append(paragraph(queue.dataset.notSent, "unsent muted"));
  outcome.classList.add("cover");
  outcome.tabIndex = -1;
  ((isDraft && foot.querySelector(".buttons")) || foot).append(outcome);
  if (hadFocus && !(isDraft && isTyped(document.activeElement))) outcome.focus({ preventScroll: true });
  showTicks();
}

function clearFinished(selector) {
  for (const card of queue.querySelectorAll(selector)) card.remove();
  showTicks();
}

// Staying current

async function outcomesOf(keys) {
  if (!keys.length) return [];
  const response = await session.fetch(`/console/outcomes?${new URLSearchParams({ cards: keys.join(" ") })}`);
  if (!response.ok) throw new Error(response.statusText);
  return [...(await parse(response)).querySelectorAll(".outcome")];
}

async function merge(page, answersBefore) {
  const fresh = page.getElementById("queue");
  const shown = [...queue.querySelectorAll("article[id]")].map((card) => card.id);
  const outcomes = await outcomesOf(shown.filter((key) => !page.getElementById(key)));
  if (answers !== answersBefore) return;
  let isUpToDate = true;
  for (const outcome of outcomes) {
    const card = document.getElementById(outcome.dataset.card);
    if (isBusy(card)) isUpToDate = false;
    else close(card, outcome, false);
  }
  for (const card of fresh.querySelectorAll("article")) {
    if (document.getElementById(card.id)) continue;
    card.inert = true;
    card.classList.add("arrived");
    queue.lastElementChild.before(card);
    setTimeout(() => (card.inert = false), ARRIVAL_MS);
  }
  for (const part of document.querySelectorAll("[data-live]")) {
    const now = page.getElementById(part.id);
    if (!now || now.innerHTML === part.innerHTML) continue;
    if (part.matches(":is(aside, select):focus-within, :has(a:hover)")) isUpToDate = false;
    else replaceContent(part, now);
  }
  document.title = page.title;
  queue.dataset.state = isUpToDate ? fresh.dataset.state : "";
  showTicks();
}

// A filter that is chosen and not yet applied stays chosen.
function replaceContent(part, now) {
  const chosen = part.value;
  part.replaceChildren(...now.childNodes);
  if (part.matches("select")) part.selectedIndex = Math.max(0, [...part.options].findIndex((option) => option.value === chosen));
}

// A call that was still being sent when its card closed says how it ended.
async function followRunning() {
  const covers = [...queue.querySelectorAll(".cover[data-status=running]")];
  const outcomes = await outcomesOf(covers.map((cover) => cover.dataset.card));
  covers.forEach((cover, at) => {
    if (outcomes[at].dataset.status === "running") return;
    cover.dataset.status = outcomes[at].dataset.status;
    cover.firstElementChild.replaceWith(outcomes[at].firstElementChild);
    cover.querySelector(".more")?.replaceWith(outcomes[at].querySelector(".more") ?? "");
  });
}

function tell(state) {
  if (pulse.dataset.now !== state) pulse.textContent = state ? pulse.dataset[state] : "";
  if (state) pulse.dataset.now = state;
  else delete pulse.dataset.now;
  if (state !== "liveText") queue.dataset.state = "";
}

async function refresh() {
  const answersBefore = answers;
  try {
    const response = await session.fetchIfChanged(queue.dataset.address, queue.dataset.state);
    if (response.status === 200) await merge(await parse(response), answersBefore);
    await followRunning();
    tell(response.ok ? "liveText" : "offline");
  } catch (error) {
    tell(error instanceof SignedOut ? null : "offline");
  }
}

async function poll() {
  if (!session.isLeaving) await refresh();
  setTimeout(poll, POLL_MS);
}

// Answering

// Gives the call's status if the answer was recorded. Throws SignedOut.
async function send(form, fields) {
  const card = form.closest("article");
  const body = new URLSearchParams({ ...Object.fromEntries(new FormData(form)), ...fields, brief: "yes" });
  let problem = paragraph(queue.dataset.failed, "notice");
  form.setAttribute("aria-busy", "true");
  form.querySelector(":scope > [role=alert]")?.remove();
  try {
    const response = await session.fetch(form.action, { method: "POST", body });
    const page = await parse(response);
    const outcome = page.querySelector("body > .outcome");
    if (outcome) {
      const isLate = "late" in outcome.dataset;
      answers += 1;
      close(card, outcome, !isLate);
      return isLate ? null : outcome.dataset.status;
    }
    problem = page.querySelector("#refusal .notice, #unsaved, .door .notice") ?? problem;
  } catch (error) {
    if (error instanceof SignedOut) throw error;
    // Whether it arrived is not known, and `problem` says so.
  } finally {
    form.removeAttribute("aria-busy");
    queue.dataset.state = "";
  }
  problem.role = "alert";
  form.append(problem);
  return null;
}

async function answer(form, button) {
  try {
    await send(form, { [button.name]: button.value });
  } catch (error) {
    // The gateway has kept the form, and shows it again after the sign-in.
    if (error.response) location.assign(error.response.url);
  }
}

// Each goes by its own form, oldest first and one at a time, since a write may rest on the one before.
async function answerTicked(button) {
  const cards = boxes().filter((box) => box.checked).map((box) => box.closest("article"));
  const message = ticked.elements.message.value.trim();
  const statuses = [];
  ticked.setAttribute("aria-busy", "true");
  try {
    await session.fetch("/console/viewer").catch((error) => error instanceof SignedOut && Promise.reject(error));
    for (const [at, card] of cards.entries()) {
      tally.textContent = fill(ticked.dataset.progress, { n: at + 1, all: cards.length });
      const form = card.querySelector("form");
      // It may have been unticked, or answered by anyone, while those before it were sent.
      if (!card.querySelector(".tick input").checked || isBusy(form)) continue;
      const note = [form.elements.note.value.trim(), message].filter(Boolean).join(" — ");
      statuses.push(await send(form, { approve: button.value, note }));
    }
  } catch (error) {
    if (error.response) session.signInAgainWith(ticked);
    return;
  } finally {
    ticked.removeAttribute("aria-busy");
  }
  const recorded = statuses.filter(Boolean);
  const failed = recorded.filter((status) => !["ok", "rejected", "pending", "running"].includes(status));
  if (recorded.length === cards.length) ticked.elements.message.value = "";
  tally.textContent = fill(ticked.dataset.recorded, { n: recorded.length, all: cards.length });
  if (failed.length) tally.append(" ", fill(ticked.dataset.failed, { n: failed.length }));
  tally.dataset.isResult = "yes";
  tally.tabIndex = -1;
  tally.focus({ preventScroll: true });
}

// Ticking

function showTicks() {
  const all = boxes();
  const count = all.filter((box) => box.checked).length;
  tickAll.checked = count > 0 && count === all.length;
  tickAll.indeterminate = count > 0 && count < all.length;
  tickAll.parentElement.hidden = !all.length;
  clear.hidden = !queue.querySelector(".closed");
  const counted = count ? fill(ticked.dataset.count, { n: count }) : "";
  if (!isBusy(ticked) && !tally.dataset.isResult && tally.textContent !== counted) tally.textContent = counted;
}

document.querySelector("main").addEventListener("change", (event) => {
  if (event.target.form !== ticked || event.target.type !== "checkbox") return;
  // A card that is only just arriving has not been read.
  if (event.target === tickAll) for (const box of boxes()) box.checked = tickAll.checked && !box.closest("[inert]");
  delete tally.dataset.isResult;
  showTicks();
});

clear.addEventListener("click", () => {
  delete tally.dataset.isResult;
  clearFinished(".closed");
});

document.querySelector("main").addEventListener("submit", (event) => {
  const form = event.target;
  if (form !== ticked && !(queue.contains(form) && !("leaves" in form.dataset))) return;
  event.preventDefault();
  if (isBusy(form)) return;
  if (form === ticked) answerTicked(event.submitter);
  else answer(form, event.submitter);
});

// Finished cards go by themselves only while nobody is looking.
document.addEventListener("visibilitychange", () => document.hidden && clearFinished(".covered"));
// Notes outlast a change of the filter, a look at a call's page, and a new sign-in.
addEventListener("pagehide", () => drafts.keep(queue, (field) => !field.closest(".closed, [data-leaves][aria-busy]")));

tickAll.removeAttribute("name"); // each box speaks for itself
drafts.restore(queue);
showTicks();
tell("liveText");
setTimeout(poll, POLL_MS);
