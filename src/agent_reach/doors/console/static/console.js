// Every page works without this. It notices when the sign-in changes under an open page, and stops a second submit.
"use strict";

const CHECK_MS = 3000;
const SIGN_IN = "/console/sign-in";

// Thrown by `session.fetch` when the page's person is no longer the one who is signed in.
class SignedOut extends Error {
  constructor(response) {
    super("signed out");
    this.response = response;
  }
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const TEXT_FIELDS = "textarea, input:not([type=hidden], [type=checkbox])";
const isTyped = (field) => field.matches(TEXT_FIELDS) && field.value !== field.defaultValue;

const session = {
  // Tells this page's person from any other. It is the end of each form's token.
  author: document.body.dataset.author,
  banner: document.getElementById("signed-out"),
  checkedAt: Date.now(),
  isLeaving: false,

  // As `fetch`, but never gives what was meant for another person.
  async fetch(url, options) {
    this.checkedAt = Date.now();
    const response = await fetch(url, options);
    const token = response.headers.get("Reach-Form-Token");
    if (new URL(response.url).pathname === SIGN_IN) {
      this.banner.hidden = false;
      throw new SignedOut(response);
    }
    if (token && !token.endsWith(`_${this.author}`)) {
      this.reload();
      throw new SignedOut(null);
    }
    if (token) {
      // The same person may have signed in again in another tab.
      for (const field of document.querySelectorAll("[name=csrf]")) field.value = token;
      this.banner.hidden = true;
    }
    return response;
  },

  // Asks for a page again. The answer is 204 if it would be the edition that is shown.
  fetchIfChanged(page, edition) {
    const address = new URL(page, location.href);
    address.searchParams.set("unless", edition);
    address.searchParams.set("refused", document.querySelector("#refused [data-at]")?.dataset.at ?? "");
    return this.fetch(address, { signal: AbortSignal.timeout(20000) });
  },

  async check() {
    if (document.hidden || this.isLeaving) return;
    await this.fetch("/console/viewer", { signal: AbortSignal.timeout(20000) }).catch(() => {});
  },

  reload() {
    this.isLeaving = true;
    for (const form of document.forms) form.reset(); // or the browser might fill the next person's page
    location.replace(document.body.dataset.address);
  },

  // With only its author for a token, a form is never acted on. The gateway gives it back after the sign-in.
  signInAgainWith(form) {
    this.isLeaving = true;
    form.elements.csrf.value = `_${this.author}`;
    form.submit();
  },
};

// What is typed and not yet sent, kept in this tab for a page with many forms. Another person's sign-in discards it.
const drafts = {
  isDiscarded: false,

  read() {
    const kept = JSON.parse(sessionStorage.getItem("drafts"));
    return kept?.author === session.author ? kept.texts : {};
  },

  fieldsIn(root) {
    const fields = [...root.querySelectorAll("textarea, input[type=text], input[type=number]")];
    return fields.map((field) => [`${field.form.getAttribute("action")} ${field.name}`, field]);
  },

  discard() {
    this.isDiscarded = true;
    sessionStorage.removeItem("drafts");
  },

  keep(root, isWanted) {
    if (this.isDiscarded) return;
    const texts = this.read();
    for (const [key, field] of this.fieldsIn(root)) texts[key] = isTyped(field) && isWanted(field) ? field.value : undefined;
    sessionStorage.setItem("drafts", JSON.stringify({ author: session.author, texts }));
  },

  restore(root) {
    const texts = this.read();
    for (const [key, field] of this.fieldsIn(root)) if (key in texts && !field.value) field.value = texts[key];
  },
};

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]") || event.defaultPrevented) return;
  if (form.matches(".me")) drafts.discard(); // they are signing out
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  setTimeout(() => form.removeAttribute("aria-busy"), 10000); // in case the person stops the page loading
});

if (session.author) {
  if (!Object.keys(drafts.read()).length) sessionStorage.removeItem("drafts");
  if (document.getElementById("unsaved")) history.replaceState(null, "", document.body.dataset.address);
  setInterval(() => Date.now() - session.checkedAt >= CHECK_MS && session.check(), CHECK_MS / 3);
  document.addEventListener("visibilitychange", () => session.check());
  addEventListener("focus", () => session.check());

  // A form that has come back filled in, after a refusal, holds typed text too.
  session.banner.querySelector("button").addEventListener("click", () => {
    const forms = [...document.querySelectorAll("main form[method=post]")].filter((form) => !form.closest(".closed"));
    const having = (test) => forms.find((form) => [...form.elements].some(test));
    const form = having(isTyped) ?? having((field) => field.matches(TEXT_FIELDS) && field.value);
    if (form) session.signInAgainWith(form);
    else location.assign(`${SIGN_IN}?${new URLSearchParams({ next: document.body.dataset.address })}`);
  });
}
