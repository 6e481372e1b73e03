// The banner that says what went wrong.

import { byId } from "./dom.js";

const banner = byId("problem");

export function showProblem(message) {
  banner.hidden = false;
  banner.querySelector("p").textContent = message;
}

export function clearProblem() {
  banner.hidden = true;
}

banner.querySelector("button").onclick = clearProblem;
