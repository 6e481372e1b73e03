// The user's file. It is uploaded once and then named by its id, so that any replica can serve any request.

import { call, post } from "./api.js";

// Bounds what a crashed tab leaves behind. A tab that is open for longer uploads the file again.
const KEPT_HOURS = 1;
const CANNOT_STORE = ["database_unavailable", "storage_quota"];

export class Source {
  password = null;
  #stored = null;
  #id = null;
  #uploading = new AbortController();

  constructor(file) {
    this.file = file;
  }

  /** Resolves to the upload's id, or to null if the gateway cannot store files just now. */
  store() {
    this.#stored ??= this.#upload();
    return this.#stored;
  }

  /** Posts `fields` with the document: by its id where it is stored, and whole where it is not. */
  async post(path, fields, signal) {
    const send = (id) => {
      const document = id ? { document: { file_id: id } } : { file: this.file };
      return post(path, { ...fields, ...document, password: this.password }, signal);
    };
    const id = await this.store();
    try {
      return await send(id);
    } catch (error) {
      if (error.code === "database_unavailable") return send(null);
      if (error.code !== "file_not_found" || signal?.aborted) throw error;
      if (this.#id === id) this.#id = this.#stored = null;
      return send(await this.store());
    }
  }

  /** Erases the upload and the pages cached from it, even while the tab closes. */
  discard() {
    this.#uploading.abort();
    if (this.#id) {
      // Nobody is left to tell of a failure, and the file expires by itself.
      call(`v1/files/${this.#id}`, { method: "DELETE", keepalive: true, unattended: true }).catch(() => {});
    }
    this.#id = this.#stored = null;
  }

  async #upload() {
    this.#uploading = new AbortController();
    try {
      const response = await post("v1/files", { file: this.file, expiry: KEPT_HOURS }, this.#uploading.signal);
      this.#id = (await response.json()).id;
      return this.#id;
    } catch (error) {
      if (CANNOT_STORE.includes(error.code)) return null;
      this.#stored = null;
      throw error;
    }
  }
}
