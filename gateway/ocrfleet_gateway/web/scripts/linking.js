// Ties each box to its block of text: pointing at either, or moving the focus to the text, lights up both.

import { byId, reveal } from "./dom.js";

let lit = [];

function light(...elements) {
  for (const each of lit) each.classList.remove("lit");
  lit = elements.filter(Boolean);
  for (const each of lit) each.classList.add("lit");
}

/** `boxes[i]`, which may be null, belongs to `blocks[i]`. */
export function link(boxes, blocks) {
  light();
  blocks.forEach((block, position) => {
    const box = boxes[position];
    block.onpointerenter = block.onfocus = () => {
      light(block, box);
      if (box) reveal(box, byId("desk"));
    };
    block.onpointerleave = () => block === document.activeElement || light();
    block.onblur = () => lit.includes(block) && light();
    block.onkeydown = (event) => {
      const neighbour = blocks[position + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
      // The arrows must still scroll through a block that is taller than the pane.
      if (!neighbour || event.target !== block || runsOn(block, event.key)) return;
      event.preventDefault();
      neighbour.focus();
    };
    if (!box) return;
    box.onpointerenter = () => {
      light(block, box);
      if (block.isConnected) reveal(block, byId("text"));
    };
    box.onpointerleave = block.onpointerleave;
    box.onclick = () => block.focus();
  });
}

function runsOn(block, key) {
  const [inner, outer] = [block.getBoundingClientRect(), byId("text").getBoundingClientRect()];
  return key === "ArrowDown" ? inner.bottom > outer.bottom + 1 : inner.top < outer.top - 1;
}
