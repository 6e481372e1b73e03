// The tenant's jobs, newest first, a screenful at a time.

import { badge, byId, element, empty, faint, table } from "./dom.js";
import { poll } from "./polling.js";
import * as words from "./words.js";

const AT_A_TIME = 20;
const TONES = { running: "busy", succeeded: "good", partial: "warn", failed: "bad" };

const [newer, older] = [byId("newer-jobs"), byId("older-jobs")];
/** The last job of each screenful before this one. */
const passed = [];

export function watchJobs(signal) {
  const screenful = new AbortController();
  const turn = (move) => () => {
    move();
    screenful.abort();
    watchJobs(signal);
  };
  const draw = ({ data, has_more }) => {
    older.hidden = !has_more;
    older.onclick = turn(() => passed.push(data.at(-1).id));
    if (!data.length) return empty("No jobs", "Read many documents at once with ", command(), ".");
    return table(["Job", "Status", "Pages", "Documents", "Policy", "Created"], data.map(row));
  };
  newer.hidden = !passed.length;
  newer.onclick = turn(() => passed.pop());
  const query = new URLSearchParams({ limit: AT_A_TIME, ...(passed.length && { after: passed.at(-1) }) });
  poll(`v1/jobs?${query}`, byId("jobs"), draw, AbortSignal.any([signal, screenful.signal]));
}

const command = () => element("code", {}, "ocrfleet jobs submit");

function row(job) {
  const { pages } = job;
  const pace = job.status === "running" && [
    job.pages_per_second && `${words.number(job.pages_per_second, 1)} pages/s`,
    job.seconds_left && `${words.duration(job.seconds_left)} left`,
  ];
  const note = job.error?.message ?? job.waiting ?? (pace && pace.filter(Boolean).join(", "));
  const progress = element("progress", { max: pages.total || 1, value: pages.done, ariaLabel: "Pages read" });
  return [
    [element("code", {}, job.id), element("div.faint", {}, [job.source, job.destination].filter(Boolean).join(" → "))],
    [badge(TONES[job.status] ?? "plain", words.spaced(job.status)), element("div.faint", {}, note)],
    [counted(pages), progress],
    counted(job.documents),
    job.model,
    words.moment(job.created_at),
  ];
}

function counted({ done, failed, total, exact }) {
  const whole = faint(` of ${exact ? "" : "about "}${words.number(total)}`);
  return element(
    "div",
    {},
    words.number(done),
    whole,
    failed > 0 && [" ", badge("bad", `${words.number(failed)} failed`)],
  );
}
