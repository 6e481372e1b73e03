// Builds elements. A string is always text, never markup.

export const byId = (id) => document.getElementById(id);

/** `element("p.faint", {title}, "text", child)`. Children that are false, null or empty are left out. */
export function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  return fill(made, children);
}

export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

export const faint = (...children) => element("span.faint", {}, children);

/** `tone` is good, busy, warn, bad or plain. */
export const badge = (tone, text) => element(`span.badge.${tone}`, {}, text);

export const empty = (title, ...advice) =>
  element("div.empty", {}, element("strong", {}, title), element("p", {}, advice));

export function table(headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    ),
  );
  return element("table.listing", {}, element("thead", {}, head), element("tbody", {}, body));
}

/** Scrolls `pane`, and nothing around it, until `target` can be seen. */
export function reveal(target, pane) {
  const [inner, outer] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  const shift = (start, end) => {
    const [before, after] = [inner[start] - outer[start], inner[end] - outer[end]];
    const margin = 16;
    if (before < 0 === after > 0) return 0; // Wholly in view, or filling it.
    return before < 0 ? before - margin : Math.min(before - margin, after + margin);
  };
  pane.scrollBy(shift("left", "right"), shift("top", "bottom"));
}
