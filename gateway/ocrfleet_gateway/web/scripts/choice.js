// The policy or model to read with: cards on the start screen and a list in the toolbar, kept in step.

import { get } from "./api.js";
import { byId, element, faint, fill } from "./dom.js";
import * as words from "./words.js";

const DEFAULT_POLICY = "balanced";
const cards = byId("policies").querySelector("div");
const list = byId("model");

/** Null leaves it to the gateway. */
export const chosenModel = () => list.value || null;

export async function loadChoices() {
  const { data } = await get("v1/models");
  const [policies, models] = ["policy", "model"].map((kind) => data.filter((entry) => entry.kind === kind));
  const wanted = chosenModel() ?? DEFAULT_POLICY;
  fill(cards, policies.map(card));
  fill(list, group("Policies", policies), group("Pin a model", models));
  choose(data.some(({ id }) => id === wanted) ? wanted : data[0]?.id);
  byId("engine-note").hidden = !(models.length === 1 && models[0].id === "embedded");
}

function choose(id) {
  list.value = id;
  for (const radio of cards.querySelectorAll("input")) radio.checked = radio.value === id;
}

function card({ id, policy }) {
  const radio = element("input", { type: "radio", name: "policy", value: id });
  return element("label", {}, radio, element("strong", {}, id), faint(words.policy(policy)));
}

function group(label, entries) {
  return (
    entries.length > 0 &&
    element(
      "optgroup",
      { label },
      entries.map(({ id }) => new Option(id)),
    )
  );
}

cards.onchange = list.onchange = ({ target }) => choose(target.value);
