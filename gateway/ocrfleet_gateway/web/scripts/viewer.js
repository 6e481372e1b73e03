// Shows one page of a reading at a time, so a long document costs the browser little more than a short one.

import { byId } from "./dom.js";
import { Images } from "./images.js";
import { link } from "./linking.js";
import * as rail from "./rail.js";
import { showRoute } from "./route.js";
import * as sheet from "./sheet.js";
import * as text from "./text.js";
import * as words from "./words.js";

const number = byId("number");

let reading = null;
let images = null;
let index = 0;
let showing = new AbortController();

export function open(opened) {
  if (reading?.source !== opened.source) {
    images = new Images(opened.source);
    index = 0;
  }
  reading = opened;
  byId("viewer").hidden = false;
  byId("total").textContent = `of ${words.number(reading.total)}`;
  number.max = reading.total;
  rail.start(reading);
  show(index);
}

export function close() {
  showing.abort();
  images?.close();
  reading = images = null;
  byId("viewer").hidden = true;
  byId("find").value = "";
}

export function arrived(page) {
  rail.update(page);
  if (page.index === index) showPage(showing.signal);
}

export function ended() {
  rail.ended();
  if (!reading.pages[index]) showPage(showing.signal);
}

function show(wanted) {
  index = Math.max(0, Math.min(wanted, reading.total - 1));
  showing.abort();
  showing = new AbortController();
  number.value = index + 1;
  byId("previous").ariaDisabled = index === 0;
  byId("next").ariaDisabled = index === reading.total - 1;
  rail.select(index);
  sheet.showImage(images, index, showing.signal);
  if (index + 1 < reading.total) images.prepare(index + 1, showing.signal);
  showPage(showing.signal);
}

async function showPage(signal) {
  const page = reading.pages[index];
  showRoute(page, index);
  sheet.expect(page?.dimensions);
  sheet.showBoxes([]);
  link([], []);
  if (!page) return text.showWaiting(reading.running);
  const { fragments, blocks } = await text.showText(page, signal);
  if (signal.aborted) return;
  link(sheet.showBoxes(fragments), blocks);
  text.markMatches(rail.query());
}

function turnTo(wanted) {
  if (wanted !== index && wanted >= 0 && wanted < reading.total) show(wanted);
}

function turnByKey(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  // Where the arrows already mean something: fields, and whatever scrolls sideways.
  const scrolls = event.target.matches("#desk, #text *") && event.target.scrollWidth > event.target.clientWidth;
  const taken = scrolls || event.target.closest("input, select, dialog");
  if (!step || modified || taken || !reading || byId("read").hidden) return;
  event.preventDefault();
  turnTo(index + step);
}

byId("previous").onclick = () => turnTo(index - 1);
byId("next").onclick = () => turnTo(index + 1);
number.onchange = () => show(Math.round(number.valueAsNumber || index + 1) - 1);
byId("find").addEventListener("input", () => text.markMatches(rail.query()));
rail.whenChosen(turnTo);
addEventListener("keydown", turnByKey);
