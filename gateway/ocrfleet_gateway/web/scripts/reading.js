// One reading of a document: its pages so far, and how it ended. It tells of each `change` and of new `pages`.

import { ApiError } from "./api.js";
import { askForSecret } from "./ask.js";
import { events } from "./events.js";

// A fleet sends pages faster than anyone can follow, and drawing each alone would leave no time for the user.
const BATCH_MILLISECONDS = 250;

export class Reading extends EventTarget {
  /** uploading, opening, reading, and then done, stopped or failed. */
  state = "uploading";
  /** What the gateway said at the start: null until it has opened the document. */
  summary = null;
  pages = [];
  error = null;
  seconds = 0;
  #stopping = new AbortController();
  #batch = [];

  constructor(source, model) {
    super();
    Object.assign(this, { source, model });
  }

  get total() {
    return this.summary?.usage_info.pages_processed ?? 0;
  }

  get running() {
    return ["uploading", "opening", "reading"].includes(this.state);
  }

  /** The API's result. A page that was not reached is listed as failed, so that no export hides the gap. */
  get result() {
    const error = { type: "unavailable", code: "not_read", message: "The reading ended before this page." };
    const page = (_, index) => this.pages[index] ?? { index, status: "failed", error };
    return { ...this.summary, pages: Array.from({ length: this.total }, page) };
  }

  async run() {
    try {
      await this.source.store();
      this.#enter("opening");
      await this.#follow(await this.#open());
    } catch (error) {
      if (this.running) this.error = error;
      this.#enter("failed");
    }
  }

  stop() {
    this.#enter("stopped");
    this.#stopping.abort();
  }

  async #open() {
    const options = { model: this.model, stream: true, allow_partial: true };
    for (;;) {
      try {
        return await this.source.post("v1/ocr", options, { signal: this.#stopping.signal });
      } catch (error) {
        if (error.code !== "password_required" && error.code !== "wrong_password") throw error;
        this.source.password = await askForSecret({
          title: "This PDF is locked",
          advice: "Its password goes to the gateway with each request, and is not stored.",
          label: "Password",
          action: "Unlock",
          refusal: error.code === "wrong_password" && error.message,
        });
        if (!this.source.password) throw error;
      }
    }
  }

  async #follow(response) {
    const started = performance.now();
    for await (const [name, data] of events(response)) {
      this.seconds = (performance.now() - started) / 1000;
      if (!this.running) return;
      if (name === "error") throw new ApiError(data.message, data.code);
      if (name === "done") return this.#enter("done");
      if (name === "start") {
        this.summary = data;
        this.#enter("reading");
      } else if (name === "page") {
        if (this.#batch.push(data) === 1) setTimeout(() => this.#release(), this.pages.length ? BATCH_MILLISECONDS : 0);
      }
    }
    throw new ApiError("The connection was lost before the last page; read the document again.", "unreachable");
  }

  #release() {
    const detail = this.#batch.splice(0);
    for (const page of detail) this.pages[page.index] = page;
    this.dispatchEvent(new CustomEvent("pages", { detail }));
  }

  #enter(state) {
    if (!this.running) return;
    this.#release();
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}
