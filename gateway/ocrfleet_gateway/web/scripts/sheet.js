// The page's image, with a box over each block.

import { byId, element, fill } from "./dom.js";

const ZOOMS = [1, 1.5, 2, 3];
const SCALE = 1000;

const sheet = byId("sheet");
const image = sheet.querySelector("img");
const note = byId("no-image");
let zoom = 0;

export async function showImage(images, index, signal) {
  image.hidden = note.hidden = true;
  sheet.ariaBusy = true;
  byId("desk").scrollTo(0, 0);
  try {
    const url = await images.url(index, signal);
    signal.throwIfAborted();
    Object.assign(image, { src: url, alt: `Page ${index + 1}` });
    await image.decode();
    signal.throwIfAborted();
    shape(image.naturalWidth, image.naturalHeight);
    image.hidden = false;
  } catch (error) {
    if (signal.aborted) return;
    note.textContent = `No page image. ${error.message}`;
    note.hidden = false;
  }
  sheet.ariaBusy = false;
}

/** Gives the sheet the page's shape until its image has come. */
export function expect(dimensions) {
  if (dimensions && image.hidden) shape(dimensions.width, dimensions.height);
}

/** Returns each fragment's box, or null where it has none. */
export function showBoxes(fragments) {
  const boxes = fragments.map((fragment) => fragment.box && box(fragment));
  fill(byId("boxes"), boxes);
  return boxes;
}

function box({ box: [x1, y1, x2, y2], kind, label, doubts }) {
  const made = element("div.box", {}, element("span.tag", {}, label));
  const percent = (length) => `${(100 * length) / SCALE}%`;
  made.dataset.kind = kind;
  made.classList.toggle("doubted", doubts.length > 0);
  Object.assign(made.style, { left: percent(x1), top: percent(y1), width: percent(x2 - x1), height: percent(y2 - y1) });
  // The smaller lies on top, so that a box inside another can be pointed at.
  made.style.zIndex = SCALE * SCALE - (x2 - x1) * (y2 - y1);
  return made;
}

function shape(width, height) {
  sheet.style.setProperty("--aspect", width / height);
}

function zoomBy(step) {
  zoom = Math.max(0, Math.min(zoom + step, ZOOMS.length - 1));
  sheet.style.setProperty("--zoom", ZOOMS[zoom]);
  byId("smaller").ariaDisabled = zoom === 0;
  byId("larger").ariaDisabled = zoom === ZOOMS.length - 1;
}

byId("smaller").onclick = () => zoomBy(-1);
byId("larger").onclick = () => zoomBy(1);
byId("show-boxes").onchange = ({ target }) => sheet.classList.toggle("bare", !target.checked);
zoomBy(0);
