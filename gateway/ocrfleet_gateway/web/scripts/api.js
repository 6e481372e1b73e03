// Calls the gateway. Whatever goes wrong, the error's message is fit to show.

import { askForKey, currentKey } from "./key.js";

export class ApiError extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** Resolves to a successful response. A 401 asks for a key and tries again, unless the call is `unattended`. */
export async function call(path, { unattended, ...options } = {}) {
  for (;;) {
    const key = currentKey();
    const response = await send(path, { ...options, headers: key ? { Authorization: `Bearer ${key}` } : {} });
    if (response.ok) return response;
    const error = await refusal(response);
    if (error.code !== "unauthorized" && error.code !== "invalid_key") throw error;
    if (currentKey() && currentKey() !== key) continue;
    if (unattended || !(await askForKey(key && error.message))) {
      throw new ApiError("This server needs an API key; enter one at the top right.", error.code);
    }
  }
}

export const get = async (path, options) => (await call(path, options)).json();

/** Posts a form. Fields that are objects go as JSON. */
export function post(path, fields, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value == null) continue;
    body.append(name, typeof value === "object" && !(value instanceof Blob) ? JSON.stringify(value) : value);
  }
  return call(path, { method: "POST", body, signal });
}

async function send(path, options) {
  try {
    return await fetch(path, options);
  } catch {
    options.signal?.throwIfAborted();
    throw new ApiError("The gateway cannot be reached; check the connection and try again.", "unreachable");
  }
}

async function refusal(response) {
  const body = await response.json().catch(() => null);
  if (body?.message) return new ApiError(body.message, body.code);
  // Not the gateway's own answer.
  const advice = response.status === 413 ? "the file is larger than it accepts" : "try again in a moment";
  return new ApiError(`A proxy in front of the gateway answered ${response.status}; ${advice}.`, "proxy");
}
