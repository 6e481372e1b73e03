// The ways in which a file arrives: chosen, dropped anywhere, pasted, or the sample.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { showProblem } from "./problem.js";

export function acceptFiles(open) {
  const picker = byId("file");
  const take = (files) => {
    if (files.length > 1) showProblem("This page reads one file at a time; for many, submit a job.");
    else if (files.length) open(files[0]);
  };

  byId("choose").onclick = () => picker.click();
  picker.onchange = () => {
    take(picker.files);
    picker.value = ""; // Or choosing the same file again would change nothing.
  };
  byId("sample").onclick = () => sample().then(open, (error) => showProblem(error.message));
  addEventListener("paste", (event) => take(event.clipboardData.files));

  const dragging = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dragging(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || dragging(false));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dragging(false);
    if (event.dataTransfer.items[0].webkitGetAsEntry()?.isDirectory) showProblem("That is a folder; drop one file.");
    else take(event.dataTransfer.files);
  });
}

async function sample() {
  return new File([await (await call("web/sample.pdf")).blob()], "report.pdf");
}
