// Numbers, times and policies, as people say them.

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function size(bytes) {
  return bytes < 2 ** 20 ? `${number(Math.ceil(bytes / 2 ** 10))} kB` : `${number(bytes / 2 ** 20, 1)} MB`;
}

export function duration(seconds) {
  if (seconds < 90) return `${number(seconds, seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${number(seconds / 60)} min` : `${number(seconds / 3600, 1)} h`;
}

export function moment(epochSeconds) {
  return new Date(epochSeconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** `WaitingForBudget` and `more_pixels` become `Waiting for budget` and `More pixels`. */
export function spaced(name) {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase()
    .replace("gpu", "GPU");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const OBJECTIVES = {
  latency: "The route that finishes first.",
  cost: "The cheapest route that suits each page.",
  accuracy: "The best-scoring route.",
};

export function policy({ objective, minAccuracy, maxLatency }) {
  const bounds = [minAccuracy && `Score ${minAccuracy} or more.`, maxLatency && `Aims for ${maxLatency} a page.`];
  return [OBJECTIVES[objective], ...bounds].filter(Boolean).join(" ");
}
