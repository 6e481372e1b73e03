// Starts the page, and switches between its two tabs.

import { loadChoices } from "./choice.js";
import { byId } from "./dom.js";
import { watchFleet } from "./fleet.js";
import { acceptFiles } from "./intake.js";
import { askForKey, currentKey, forgetKey, isWithheld, keyEvents } from "./key.js";
import { clearProblem, showProblem } from "./problem.js";
import { closeDocument, openDocument } from "./workspace.js";

const keyButton = byId("key");

function showTab() {
  const tab = location.hash === "#fleet" ? "fleet" : "read";
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== tab;
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  watchFleet(tab === "fleet" && !document.hidden);
}

function showKey() {
  keyButton.hidden = !currentKey() && !isWithheld();
  keyButton.textContent = currentKey() ? "Forget key" : "Enter key";
}

function connect() {
  loadChoices().catch((error) => showProblem(error.message));
}

keyButton.onclick = async () => {
  if (currentKey()) {
    closeDocument(); // While its upload can still be erased.
    forgetKey();
    location.reload();
  } else if (await askForKey()) {
    clearProblem();
    connect();
  }
};
keyEvents.addEventListener("change", showKey);
addEventListener("hashchange", showTab);
document.addEventListener("visibilitychange", showTab);
acceptFiles((file) => {
  location.hash = "read";
  openDocument(file);
});
showTab();
showKey();
connect();
