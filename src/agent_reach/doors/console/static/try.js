// The form works without this. It lets a one-line field take more lines, pasted or typed with Shift+Enter.
"use strict";

// An input method's Enter only picks a word. Safari ends the composition first, and tells by this code alone.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

function grow(input) {
  const box = document.createElement("textarea");
  for (const { name, value } of input.attributes) if (!["type", "value"].includes(name)) box.setAttribute(name, value);
  Object.assign(box, { rows: 1, value: input.value, enterKeyHint: "go" });
  if (input.dataset.grows === "json") Object.assign(box, { className: "mono", spellcheck: false });
  const hadFocus = input === document.activeElement;
  input.replaceWith(box);
  if (hadFocus) box.focus();
}

for (const form of document.querySelectorAll("[data-enter-calls]")) {
  form.querySelectorAll("[data-grows]").forEach(grow);
  document.getElementById("shift-enter")?.removeAttribute("hidden");
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || !event.target.matches("textarea")) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  });
}
