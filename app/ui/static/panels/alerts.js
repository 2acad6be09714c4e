// Trouble that lasts goes in a banner; news goes in a toast.

import { Refusal, UNREACHABLE } from "../lib/api.js";
import { el, parts } from "../lib/dom.js";
import { state, watch } from "../lib/state.js";

// Time to read a long sentence.
const TOAST_MS = 7000;

let ui;

export function mount(panel) {
  ui = parts(panel);
  watch(["offline", "library"], () => {
    ui.banner.textContent = state.offline ? UNREACHABLE : state.library?.error;
  });
  // Whatever the server refuses, and no panel has a better place for, is still said.
  addEventListener("unhandledrejection", (event) => {
    if (!(event.reason instanceof Refusal)) return;
    event.preventDefault();
    say(event.reason.message);
  });
}

export function say(text) {
  const toast = el("p", { onclick: () => toast.remove() }, text);
  ui.toasts.append(toast);
  setTimeout(() => toast.remove(), TOAST_MS);
}
