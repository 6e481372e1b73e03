// The Download menu. The result that the page holds goes to /v1/export, so no engine is called.

import { byId, element, faint, fill } from "./dom.js";
import { clearProblem, showProblem } from "./problem.js";

const FORMATS = [
  ["markdown", "Markdown", "Text, tables and LaTeX"],
  ["text", "Plain text", "No markup"],
  ["html", "HTML", "One file, with pictures and maths"],
  ["pdf", "Searchable PDF", "The original pages, with a text layer"],
  ["tables", "Tables", "Every table and chart as CSV, in a ZIP"],
  ["chunks", "Chunks", "JSON Lines for retrieval, with citations"],
  ["json", "JSON", "The API's result, with boxes and routes"],
  ["docling", "Docling", "For LangChain and LlamaIndex"],
];
// The browser starts to read the file some time after the click.
const KEPT_MILLISECONDS = 60_000;

export function offerDownloads(currentReading) {
  const menu = byId("formats");
  const item = ([format, title, about]) => {
    const onclick = () => {
      menu.hidePopover();
      download(currentReading(), format);
    };
    return element("button.quiet", { value: format, onclick }, element("strong", {}, title), faint(about));
  };
  fill(menu, FORMATS.map(item));
  menu.onbeforetoggle = () => {
    const { bottom, right } = byId("download").getBoundingClientRect();
    menu.style.setProperty("--below", `${bottom}px`);
    menu.style.setProperty("--right", `${right}px`);
  };
}

async function download({ source, result }, format) {
  const button = byId("download");
  button.ariaBusy = true;
  clearProblem();
  try {
    const response = await source.post("v1/export", { result, format });
    const named = response.headers.get("Content-Disposition")?.match(/filename\*=UTF-8''(.+)/);
    const name = named ? decodeURIComponent(named[1]) : `${source.file.name.replace(/\.\w+$/, "")}.json`;
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MILLISECONDS);
  } catch (error) {
    showProblem(error.message);
  } finally {
    button.ariaBusy = false;
  }
}
