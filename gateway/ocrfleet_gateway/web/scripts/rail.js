// The list of pages. It fills as they arrive, and narrows to those that match a search or need a look.

import { byId, element, fill, reveal } from "./dom.js";
import * as words from "./words.js";

const OPENING_LETTERS = 60;
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#36;": "$" };
const NOTES = { failed: "Failed", warned: "Has warnings" };

const list = byId("pages");
const find = byId("find");
const flagged = byId("flagged");
const onlyFlagged = flagged.querySelector("input");

let entries = [];
let selected = null;
let flaggedCount = 0;

export const query = () => find.value.trim().toLowerCase();

export function start({ total }) {
  entries = Array.from({ length: total }, (_, index) => {
    const title = element("span.opening", { dir: "auto" }, "Waiting");
    const button = element("button", { value: index, tabIndex: -1 }, element("b", {}, index + 1), title);
    button.dataset.state = "waiting";
    return { button, title, text: "" };
  });
  flaggedCount = 0;
  flagged.hidden = true;
  onlyFlagged.checked = false;
  fill(
    list,
    entries.map(({ button }) => button),
  );
  filter();
}

export function update(page) {
  const entry = entries[page.index];
  const state = page.status === "ok" && page.warnings.length ? "warned" : page.status;
  const text = plain(page.markdown);
  entry.text = text.toLowerCase();
  entry.title.textContent = opening(page, text) || words.spaced(page.status);
  entry.button.dataset.state = state;
  if (NOTES[state]) {
    entry.button.append(element("i", { role: "img", ariaLabel: NOTES[state], title: NOTES[state] }));
    flagged.hidden = false;
    flagged.lastElementChild.textContent = `Needs a look (${words.number(++flaggedCount)})`;
  }
  entry.button.hidden = !passes(entry);
  if (!entry.button.hidden) byId("no-match").hidden = true;
}

export function ended() {
  for (const { button, title } of entries) {
    if (button.dataset.state !== "waiting") continue;
    button.dataset.state = "unread";
    title.textContent = "Not read";
  }
}

export function select(index) {
  const hadFocus = list.contains(document.activeElement);
  if (selected) selected.ariaCurrent = null;
  selected = entries[index].button;
  selected.ariaCurrent = "page";
  placeTabStop();
  if (hadFocus) selected.focus({ preventScroll: true });
  if (!selected.hidden) reveal(selected, list);
}

export function whenChosen(choose) {
  const chooseButton = (button) => button && choose(Number(button.value));
  list.onclick = ({ target }) => chooseButton(target.closest("button"));
  list.onkeydown = (event) => {
    const buttons = visible();
    const at = buttons.indexOf(event.target);
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    chooseButton(buttons[to]);
  };
  find.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    const buttons = visible();
    chooseButton(buttons.find((button) => Number(button.value) > Number(selected.value)) ?? buttons[0]);
  };
}

/** Near enough to the printed words for a search and a title. */
function plain(markdown) {
  const bare = markdown.replace(/<[^<>]*>|\]\([^()]*\)|(?<!&)#|\|/g, " ").replace(/!\[|[*`\\]/g, "");
  return bare
    .replace(/&[#\w]{2,4};/g, (entity) => ENTITIES[entity] ?? entity)
    .replace(/\s+/g, " ")
    .trim();
}

function opening({ blocks }, text) {
  const first = blocks.find(({ type }) => type === "title") ?? blocks.find(({ type }) => type === "text");
  return (first ? plain(first.content) : text).slice(0, OPENING_LETTERS);
}

const visible = () => entries.map(({ button }) => button).filter((button) => !button.hidden);
const passes = ({ button, text }) => text.includes(query()) && (!onlyFlagged.checked || button.dataset.state in NOTES);

function filter() {
  for (const entry of entries) entry.button.hidden = !passes(entry);
  byId("no-match").hidden = visible().length > 0;
  placeTabStop();
}

/** The list is one stop for the Tab key, however long it is. */
function placeTabStop() {
  list.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  (selected?.isConnected && !selected.hidden ? selected : visible()[0])?.setAttribute("tabindex", 0);
}

find.oninput = onlyFlagged.onchange = filter;
