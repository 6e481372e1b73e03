// The open document: starts and stops its reading, and keeps the toolbar true.

import { chosenModel } from "./choice.js";
import { byId } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { clearProblem, showProblem } from "./problem.js";
import { Reading } from "./reading.js";
import { Source } from "./source.js";
import * as viewer from "./viewer.js";
import * as words from "./words.js";

let reading = null;

export function openDocument(file) {
  closeDocument();
  byId("start").hidden = true;
  byId("workspace").hidden = false;
  byId("name").textContent = file.name;
  byId("name").focus();
  document.title = `${file.name} · ocrfleet`;
  read(new Source(file));
}

export function closeDocument() {
  const closing = reading;
  reading = null;
  closing?.stop();
  closing?.source.close();
  viewer.close();
  clearProblem();
  byId("start").hidden = false;
  byId("workspace").hidden = true;
  document.title = "ocrfleet";
}

function read(source) {
  const earlier = reading;
  const started = new Reading(source, chosenModel());
  const whileCurrent = (handle) => (event) => reading === started && handle(event);
  started.addEventListener(
    "change",
    whileCurrent(() => changed(earlier)),
  );
  started.addEventListener(
    "pages",
    whileCurrent(({ detail }) => arrived(detail)),
  );
  reading = started;
  clearProblem();
  showToolbar();
  started.run();
}

function changed(earlier) {
  const { state, error, source } = reading;
  if (state === "reading") viewer.open(reading);
  else if (reading.summary) viewer.ended();
  else if (!reading.running) reading = earlier ?? reading; // A refused second reading does not cost the first.

  if (reading.running || reading.summary) showToolbar();
  else leave();
  if (error) showProblem(reading ? error.message : `${source.file.name}: ${error.message}`);
}

function arrived(pages) {
  pages.forEach(viewer.arrived);
  showToolbar();
}

function leave() {
  closeDocument();
  byId("choose").focus();
}

function showToolbar() {
  const { running, total, pages, summary } = reading;
  const [stop, again, progress] = ["stop", "again", "progress"].map(byId);
  const hadFocus = [stop, again].includes(document.activeElement);
  stop.hidden = progress.hidden = !running;
  again.hidden = running;
  if (hadFocus) (running ? stop : again).focus();
  if (pages.length) progress.value = pages.length / total;
  else progress.removeAttribute("value");
  byId("status").textContent = status();
  byId("status").ariaBusy = reading.state === "reading"; // A screen reader would announce every page.
  byId("opening").hidden = Boolean(summary) || !byId("viewer").hidden;
  byId("model").disabled = running;
  byId("download").disabled = running || !pages.length;
}

function status() {
  const { state, pages, total, source, seconds } = reading;
  const share = `${words.number(pages.length)} of ${words.count(total, "page")}`;
  if (state === "uploading") return `Uploading ${words.size(source.file.size)}…`;
  if (state === "opening") return "Opening…";
  if (state === "reading") return `Reading… ${share}`;
  if (state !== "done") return `Stopped after ${share}`;
  const failed = pages.filter((page) => page.status === "failed").length;
  const whole = `${words.count(total, "page")} in ${words.duration(seconds)}`;
  return failed ? `Read ${words.number(total - failed)} of ${whole}; ${words.number(failed)} failed` : `Read ${whole}`;
}

byId("stop").onclick = () => reading.stop();
byId("again").onclick = () => read(reading.source);
byId("close").onclick = leave;
offerDownloads(() => reading);
addEventListener("pagehide", () => reading?.source.erase());
