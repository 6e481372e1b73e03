// The Fleet tab: each model's state, replicas and queue, above the tenant's jobs.

import { badge, byId, element, empty, faint, fill, table } from "./dom.js";
import { watchJobs } from "./jobs.js";
import { poll } from "./polling.js";
import * as words from "./words.js";

// Any other state is a fault.
const TONES = {
  Ready: "good",
  Idle: "plain",
  Stopped: "plain",
  Starting: "busy",
  Updating: "busy",
  WaitingForBudget: "warn",
  NoGpuFree: "warn",
};

let watching = new AbortController();

export function watchFleet(wanted) {
  watching.abort();
  if (!wanted) return;
  watching = new AbortController();
  poll("v1/models", byId("models"), draw, watching.signal);
  watchJobs(watching.signal);
}

function draw({ data }) {
  const pools = data.flatMap(({ id, pools = [] }) => pools.map((pool) => ({ ...pool, model: id })));
  const sum = (field) => words.number(pools.reduce((total, pool) => total + pool[field], 0));
  fill(
    byId("totals"),
    total("Models ready", `${pools.filter((pool) => pool.ready_replicas).length} of ${pools.length}`),
    total("Replicas", sum("ready_replicas")),
    total("Pages being read", sum("running_pages")),
    total("Pages in the queue", sum("waiting_pages")),
  );
  if (!pools.length) return empty("No models to show", "None is installed, or your key may only name policies.");
  return table(["Model", "State", "Replicas", "Being read", "Queue", "Routes"], pools.map(row));
}

const total = (label, value) => element("div.card", {}, faint(label), element("strong", {}, value));

function row(pool) {
  const slots = pool.ready_replicas * pool.max_in_flight;
  const origin = [pool.name !== pool.model && pool.name, pool.revision?.slice(0, 12)].filter(Boolean).join(" · ");
  const load = element("progress", { max: slots || 1, value: pool.running_pages, ariaLabel: "Slots in use" });
  return [
    [element("strong", {}, pool.model), element("div.faint", {}, origin)],
    badge(TONES[pool.state] ?? "bad", words.spaced(pool.state)),
    words.number(pool.ready_replicas),
    [element("div", {}, words.number(pool.running_pages), faint(` of ${words.count(slots, "slot")}`)), load],
    words.number(pool.waiting_pages),
    Object.entries(pool.routes).map(route),
  ];
}

function route([resolution, { gpu_seconds, speed_source, accuracy, accuracy_source }]) {
  const speed = `${words.number(1 / gpu_seconds, 1)} pages/s (${speed_source})`;
  const score = accuracy !== null && `, score ${accuracy} (${accuracy_source})`;
  return element("div.pool-route", {}, element("span", {}, resolution), faint(speed, score));
}
