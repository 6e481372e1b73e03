// How a page was read: its route and the reason, each attempt, and what to beware of.

import { badge, byId, element, faint, fill, table } from "./dom.js";
import * as words from "./words.js";

export function showRoute(page, index) {
  const { route, error, warnings = [] } = page ?? {};
  const heading = element("h2", {}, `Page ${words.number(index + 1)}`);
  fill(
    byId("route"),
    element("div.summary", {}, heading, route ? summary(route) : page?.status === "blank" && blank()),
    error && element("p.notice.bad", {}, element("strong", {}, "This page failed. "), error.message),
    warnings.map((warning) => element("p.notice", {}, warning)),
    route?.attempts.length > 0 && attempts(route.attempts),
  );
}

const blank = () => faint("Blank, so no model was called");

function summary(route) {
  const origin = [route.resource, route.revision].filter(Boolean).join(" at revision ");
  const figures = [
    route.accuracy !== null && `score ${route.accuracy} (${route.accuracy_source})`,
    // The embedded engine uses no GPU.
    !route.cached && route.model !== "embedded" && `about ${words.duration(route.estimated_gpu_seconds)} of GPU`,
  ];
  return [
    Object.assign(badge("busy", route.model), { title: `Read by ${origin}` }),
    badge("plain", route.resolution),
    route.cached && badge("good", "cached"),
    element("span.reason", {}, route.reason),
    faint(figures.filter(Boolean).join(" · ")),
  ];
}

function attempts(made) {
  const rows = made.map((attempt) => [
    [words.spaced(attempt.step), " ", attempt.chosen && badge("good", "kept")],
    attempt.model,
    attempt.resolution,
    words.duration(attempt.seconds),
    words.number(attempt.output_tokens),
    attempt.doubts.length ? words.spaced(attempt.doubts.join(", ")) : faint("None"),
  ]);
  return element(
    "details",
    {},
    element("summary", {}, words.count(made.length, "attempt")),
    table(["Step", "Model", "Resolution", "Time", "Tokens", "Doubts"], rows),
  );
}
