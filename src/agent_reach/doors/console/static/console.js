// Every page works without this. It keeps the inbox current, and answers there without leaving the page.
"use strict";

const POLL_MS = 3000;
// A card that has just arrived takes no click, since the pointer may have been on its way to something else.
const ARRIVAL_MS = 800;
const queue = document.getElementById("queue");
const pulse = document.getElementById("pulse");
// A poll that an answer has overtaken would bring its card back.
let answers = 0;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const isSignIn = (response) => new URL(response.url).pathname === "/console/sign-in";

function notice(text) {
  return Object.assign(document.createElement("p"), { className: "notice", textContent: text });
}

// The message lies over the form, so the card keeps its size and nothing below it moves.
function close(card, message) {
  const foot = card.querySelector(".foot");
  const hadFocus = foot.contains(document.activeElement);
  const isDraft = !message.matches(".outcome") && [...foot.querySelectorAll("textarea")].some((each) => each.value);
  card.removeAttribute("id");
  card.classList.add("closed", isDraft ? "draft" : "covered");
  for (const button of foot.querySelectorAll("button")) button.disabled = true;
  message.removeAttribute("id");
  message.classList.add("cover");
  message.tabIndex = -1;
  (isDraft ? foot.querySelector(".buttons") : foot).append(message);
  if (hadFocus && !isDraft) message.focus({ preventScroll: true });
}

function merge(page) {
  const fresh = page.getElementById("queue");
  let isUpToDate = true;
  for (const card of queue.querySelectorAll("article[id]")) {
    if (page.getElementById(card.id)) continue;
    if (card.querySelector("[aria-busy]")) isUpToDate = false;
    else close(card, notice(queue.dataset.gone));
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
    if (part.matches("aside:focus-within") || part.querySelector("a:hover")) isUpToDate = false;
    else part.replaceChildren(...now.childNodes);
  }
  // After a new sign-in in another tab, the forms here need its token.
  const token = page.querySelector("[name=csrf]").value;
  for (const field of document.querySelectorAll("[name=csrf]")) field.value = token;
  document.title = page.title;
  queue.dataset.state = isUpToDate ? fresh.dataset.state : "";
}

function tell(state) {
  if (pulse.dataset.now !== state) pulse.textContent = pulse.dataset[state];
  pulse.dataset.now = state;
  if (state !== "liveText") queue.dataset.state = "";
}

async function poll() {
  const before = answers;
  try {
    const refused = document.querySelector("#refused [data-at]")?.dataset.at ?? "";
    const shown = new URLSearchParams({ unless: queue.dataset.state, refused });
    const response = await fetch(`/console?${shown}`, { signal: AbortSignal.timeout(20000) });
    if (isSignIn(response)) return tell("signedOut");
    const page = response.status === 200 && (await parse(response));
    if (page && answers === before) merge(page);
    tell(response.ok ? "liveText" : "offline");
  } catch {
    tell("offline");
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

async function answer(form, button) {
  const card = form.closest("article");
  const body = new URLSearchParams(new FormData(form));
  body.set(button.name, button.value);
  let problem = notice(queue.dataset.failed);
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const page = await parse(response);
    const outcome = page.getElementById("outcome");
    if (outcome) {
      // A call that is still pending, because its tool was busy, comes back as a new card.
      queue.dataset.state = "";
      answers += 1;
      return close(card, outcome);
    }
    const told = page.querySelector("main .notice:not(#refused *)");
    problem = isSignIn(response) ? notice(pulse.dataset.signedOut) : told || problem;
  } catch {
    // Whether it arrived is not known, and `problem` says so.
  } finally {
    form.removeAttribute("aria-busy");
  }
  form.querySelector(".notice")?.remove();
  problem.role = "alert";
  form.append(problem);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  if (queue?.contains(form) && !("leaves" in form.dataset)) {
    event.preventDefault();
    answer(form, event.submitter);
  } else {
    setTimeout(() => form.removeAttribute("aria-busy"), 10000); // in case the person stops the page loading
  }
});

if (queue) {
  tell("liveText");
  setTimeout(poll, POLL_MS);
  // Finished cards go only while nobody is looking.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) for (const card of queue.querySelectorAll(".covered")) card.remove();
  });
}
