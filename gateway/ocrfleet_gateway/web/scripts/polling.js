// Keeps a panel up to date while it is being looked at.

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { isWithheld } from "./key.js";

const PAUSE_MILLISECONDS = 2000;

/** Shows `draw(answer)` in `panel` until `signal` aborts. If a call fails, the last answer stays, marked as old. */
export async function poll(path, panel, draw, signal) {
  let drawn = null;
  let shown = null;
  while (!signal.aborted) {
    try {
      // Once the dialog for the key has been dismissed, it must not come back every two seconds.
      const answer = await get(path, { signal, unattended: isWithheld() });
      const state = JSON.stringify(answer);
      if (state !== shown) fill(panel, (drawn = draw(answer)));
      shown = state;
    } catch (error) {
      if (signal.aborted) return;
      const note = [drawn && "These figures are out of date. ", error.message];
      if (error.message !== shown) fill(panel, element("p.notice.bad", { role: "alert" }, note), drawn);
      shown = error.message;
    }
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
}
