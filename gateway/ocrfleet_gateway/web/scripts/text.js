// The page's text: rendered block by block, or as its Markdown or JSON.

import { post } from "./api.js";
import { byId, element, empty, fill } from "./dom.js";

// The only markup that this page ever parses is the answer of /web/text, which the gateway has sanitised.
const passThrough = { createHTML: (html) => html };
const sanitised = globalThis.trustedTypes?.createPolicy("sanitised", passThrough) ?? passThrough;
const COPIED_MILLISECONDS = 1500;

const pane = byId("text");
const copy = byId("copy");
const fragmentsOf = new WeakMap();
let shown = { page: null, rendered: [] };

export function showWaiting(running) {
  const advice = "A model that starts from zero can take a few minutes. The Fleet tab shows its state.";
  const waiting = [skeleton(), element("p.faint.patience", {}, `Waiting for this page. ${advice}`)];
  present(null, running ? waiting : empty("This page was not read", "Choose Read again to go on."));
}

/** Resolves to the page's fragments and the element that shows each. */
export async function showText(page, signal) {
  if (!page.markdown && !page.blocks.length) {
    present(page, empty(page.status === "blank" ? "This page is blank" : "No text was read"));
    return { fragments: [], blocks: [] };
  }
  try {
    if (!fragmentsOf.has(page)) {
      present(page, skeleton());
      fragmentsOf.set(page, await (await post("web/text", { page }, signal)).json());
    }
    const fragments = fragmentsOf.get(page);
    const blocks = fragments.map(block);
    if (!signal.aborted) present(page, blocks);
    return { fragments, blocks };
  } catch (error) {
    const note = element("p.notice", {}, `The text is shown as Markdown. ${error.message}`);
    if (!signal.aborted) present(page, [note, source(page.markdown)]);
    return { fragments: [], blocks: [] };
  }
}

export function markMatches(query) {
  const blocks = [...pane.querySelectorAll(".block")];
  for (const each of blocks) {
    each.classList.toggle("match", Boolean(query) && each.children[1].textContent.toLowerCase().includes(query));
  }
  pane.querySelector(".match")?.scrollIntoView({ block: "nearest" });
}

function block({ html, kind, label, doubts }) {
  const content = element("div", { dir: "auto" });
  content.innerHTML = sanitised.createHTML(html);
  const notes = doubts.map((doubt) => element("p.notice", {}, doubt));
  const made = element("div.block", { tabIndex: 0 }, element("span.tag", {}, label), content, notes);
  made.dataset.kind = kind;
  return made;
}

const skeleton = () =>
  element(
    "div.skeleton",
    {},
    Array.from({ length: 7 }, () => element("span")),
  );
const source = (text) => element("pre.source", { tabIndex: 0 }, text);
const view = () => byId("views").querySelector(":checked").value;
const written = (page) => (view() === "json" ? JSON.stringify(page, null, 2) : page.markdown);

function present(page, rendered) {
  const hadFocus = pane.contains(document.activeElement) || document.activeElement === pane;
  shown = { page, rendered };
  fill(pane, page && view() !== "rendered" ? source(written(page)) : rendered);
  pane.scrollTo(0, 0);
  if (hadFocus) pane.focus();
  copy.disabled = !page;
}

pane.tabIndex = -1;
byId("views").onchange = () => present(shown.page, shown.rendered);
copy.hidden = !navigator.clipboard; // It needs HTTPS or localhost.
copy.onclick = async () => {
  copy.textContent = await navigator.clipboard.writeText(written(shown.page)).then(
    () => "Copied",
    () => "Not allowed",
  );
  setTimeout(() => (copy.textContent = "Copy"), COPIED_MILLISECONDS);
};
