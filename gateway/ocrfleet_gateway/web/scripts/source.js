// The user's file. It is uploaded once and then named by its id, so that any replica can serve any request.

import { call, post } from "./api.js";

// Bounds what a crashed tab leaves behind. A tab that is open for longer uploads the file again.
const KEPT_HOURS = 1;
const CANNOT_STORE = ["database_unavailable", "storage_quota"];

export class Source {
  password = null;
  #id = null;
  /** Resolves to null once the file is stored, or to the reason why the gateway cannot store it. */
  #storing = null;
  #closing = new AbortController();

  constructor(file) {
    this.file = file;
  }

  /** Uploads the file unless it is stored. If the gateway cannot store it, each request will carry it whole. */
  store() {
    if (!this.#id) this.#storing = this.#upload();
    return this.#storing;
  }

  /** Posts `fields` with the document. A file larger than `mostResent` is sent only by its id. */
  async post(path, fields, { signal, mostResent = Infinity } = {}) {
    const send = async (obstacle) => {
      if (obstacle && this.file.size > mostResent) throw obstacle;
      const document = obstacle ? { file: this.file } : { document: { file_id: this.#id } };
      return post(path, { ...fields, ...document, password: this.password }, signal);
    };
    const storing = this.#storing ?? this.store();
    try {
      return await send(await storing);
    } catch (error) {
      if (error.code === "database_unavailable") return send(error);
      if (error.code !== "file_not_found") throw error;
      if (this.#storing === storing) this.#id = this.#storing = null;
      return send(await (this.#storing ?? this.store()));
    }
  }

  /** Erases the upload and the pages cached from it, even while the tab closes. A later request uploads it again. */
  erase() {
    if (this.#id) {
      // Nobody is left to tell of a failure, and the file expires by itself.
      call(`v1/files/${this.#id}`, { method: "DELETE", keepalive: true, unattended: true }).catch(() => {});
    }
    this.#id = this.#storing = null;
  }

  close() {
    this.#closing.abort();
    this.erase();
  }

  async #upload() {
    try {
      const response = await post("v1/files", { file: this.file, expiry: KEPT_HOURS }, this.#closing.signal);
      this.#id = (await response.json()).id;
      return null;
    } catch (error) {
      if (CANNOT_STORE.includes(error.code)) return error;
      this.#storing = null;
      throw error;
    }
  }
}
