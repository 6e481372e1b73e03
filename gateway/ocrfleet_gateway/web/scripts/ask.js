// Asks for a secret in a dialog.

import { element } from "./dom.js";

/** Resolves to what was typed, or to null if the dialog was dismissed. */
export function askForSecret({ title, advice, label, action, refusal }) {
  const input = element("input", { type: "password", required: true, autocomplete: "off" });
  const dialog = element("dialog", { ariaLabel: title });
  const cancel = element("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, title),
    element("p.faint", {}, advice),
    element("label", {}, label, input),
    refusal && element("p.notice.bad", { role: "alert" }, refusal),
    element("p.actions", {}, cancel, element("button.primary", { value: "given" }, action)),
  );
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue ? input.value : null);
    };
  });
}
