// A document's page images. They are fetched one at a time, only while still wanted, and the latest few are kept.

const KEPT = 24;
// A file that the gateway could not store is sent again for each image. Past this, that costs more than it gives.
const RESENT_BYTES = 16 * 2 ** 20;

export class Images {
  #source;
  #urls = new Map();
  #last = Promise.resolve();
  #closing = new AbortController();

  constructor(source) {
    this.#source = source;
  }

  /** Resolves to a URL. If `signal` aborts before its turn, nothing is fetched. */
  async url(index, signal) {
    if (this.#urls.has(index)) return this.#urls.get(index);
    const url = this.#last.then(() => this.#urls.get(index) ?? this.#fetch(index, signal));
    this.#last = url.catch(() => {});
    return url;
  }

  /** For a page that is likely to be next. A fault is shown if the page is. */
  prepare(index, signal) {
    this.url(index, signal).catch(() => {});
  }

  close() {
    this.#closing.abort();
    for (const url of this.#urls.values()) URL.revokeObjectURL(url);
  }

  async #fetch(index, signal) {
    signal.throwIfAborted();
    const options = { signal: this.#closing.signal, mostResent: RESENT_BYTES };
    const response = await this.#source.post("web/image", { index }, options);
    this.#urls.set(index, URL.createObjectURL(await response.blob()));
    if (this.#urls.size > KEPT) {
      const [[oldest, url]] = this.#urls;
      this.#urls.delete(oldest);
      URL.revokeObjectURL(url);
    }
    return this.#urls.get(index);
  }
}
