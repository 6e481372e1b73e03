// The API key. It lasts as long as the tab, and is asked for only once the gateway has wanted one.

import { askForSecret } from "./ask.js";

const STORED_AS = "ocrfleet-key";

/** Sends `change` when the key is given, refused or withheld. */
export const keyEvents = new EventTarget();

let asking = null;
let withheld = false;

export const currentKey = () => sessionStorage.getItem(STORED_AS);
export const isWithheld = () => withheld;
export const forgetKey = () => sessionStorage.removeItem(STORED_AS);

/** Resolves to whether there is a new key to try. Requests that are refused together share one dialog. */
export function askForKey(refusal) {
  asking ??= ask(refusal).finally(() => (asking = null));
  return asking;
}

async function ask(refusal) {
  forgetKey();
  const typed = await askForSecret({
    title: "This server needs an API key",
    advice: "Ask its administrator for one. The key is kept in this tab until you close it.",
    label: "API key",
    action: "Continue",
    refusal,
  });
  const key = typed?.trim();
  // A header cannot carry anything else, and the browser would report it as a network fault.
  if (typed && !/^[\x20-\x7e]+$/.test(key)) return ask("A key has only ASCII characters; copy it again.");
  withheld = !key;
  if (key) sessionStorage.setItem(STORED_AS, key);
  keyEvents.dispatchEvent(new Event("change"));
  return !withheld;
}
