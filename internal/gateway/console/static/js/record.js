// One open record. Reads are the truth; events say when to read again, and what.
import { command, read, readIfThere } from "./api.js";
import { clearPassingFailures } from "./dom.js";
import { Outline } from "./outline.js";
import { Page } from "./page.js";
import { forgetStatus } from "./status.js";
import { follow } from "./stream.js";

// The least time between two rounds of reads, and the time after one that failed.
const pace = 100;
const retry = 2000;

/** It tells its listeners of "change" (after reads), "event" and "delta". */
export class OpenRecord {
  /** The gateway's description: undefined until it is read, and null if there is no such record. */
  described;
  /** The context as {echo, format, shown}, where shown is in that format; or as {error}. */
  context;
  format = "";
  connected = false;
  error = "";

  #listeners = { change: [], event: [], delta: [] };
  #stream;
  /** The latest event that is known. */
  #seen = 0;
  /** Positions that events named since the record last settled. */
  #unsettled = new Set();
  #wanted = [];
  #reading = false;

  /** It is open until the signal `closed` aborts. */
  constructor(id, closed) {
    Object.assign(this, { id, closed, path: `records/${id}` });
    this.#forget();
  }

  on(name, listener) {
    this.#listeners[name].push(listener);
  }

  #tell(name, value) {
    if (!this.closed.aborted) for (const listener of this.#listeners[name]) listener(value);
  }

  send(body) {
    return command(this.id, body);
  }

  #forget() {
    this.outline = new Outline(this.id);
    this.page = new Page(this.id);
    /** The ids of messages that are shown whole, since the reader has watched them stream. */
    this.unfolded = new Set();
    /** The model's own words for a failed run, by its message's id. Only the event has them. */
    this.causes = new Map();
  }

  /** Resolves after a round of reads that began after the call, or when the record is closed. */
  refresh() {
    const done = new Promise((resolve) => this.#wanted.push(resolve));
    if (!this.#reading) this.#readWhileWanted();
    return done;
  }

  async #readWhileWanted() {
    this.#reading = true;
    while ((this.#wanted.length || this.error) && !this.closed.aborted) {
      const [waiting, hadError] = [this.#wanted.splice(0), this.error];
      this.error = await this.#read().then(() => "", (error) => error.message);
      if (hadError && !this.error) this.#recover();
      this.#tell("change");
      for (const resolve of waiting) resolve();
      await new Promise((resolve) => setTimeout(resolve, this.error ? retry : pace));
    }
    for (const resolve of this.#wanted.splice(0)) resolve();
    this.#reading = false;
  }

  async #read() {
    const seen = this.#seen;
    const described = await readIfThere(this.path);
    // A record that is gone, or whose numbers went back, may be in another store now.
    if (!this.#stream || (described ? described.seq < seen : this.described)) this.#follow(described?.seq ?? 0);
    const count = described?.messages;
    const [context, more] = described ? await Promise.all([this.#readContext(), this.outline.load(count), this.page.load(count)]) : [];
    Object.assign(this, { described, context });
    if (more) this.refresh();
  }

  async #readContext() {
    const { format } = this;
    const path = `${this.path}/context`;
    try {
      const [echo, other] = await Promise.all([read(path), format && format !== "echo" && read(path, { format })]);
      return { echo, format, shown: other || echo };
    } catch (error) {
      if (error.code !== "over_budget" && error.code !== "not_found") throw error;
      return { error: error.message };
    }
  }

  // Anything may have changed while the gateway was away, its configuration too.
  #recover() {
    this.page.touch();
    this.outline.touch();
    forgetStatus();
    clearPassingFailures();
    this.refresh();
  }

  #follow(seq) {
    this.#stream?.abort();
    this.#stream = new AbortController();
    this.#forget();
    this.#seen = seq;
    let broken = false;
    follow(this.id, seq, AbortSignal.any([this.closed, this.#stream.signal]), {
      event: (event) => this.#take(event),
      delta: (delta) => this.#tell("delta", delta),
      connected: (connected) => {
        if (connected && broken) this.#recover();
        [this.connected, broken] = [connected, !connected];
        this.#tell("change");
      },
    });
  }

  #take(event) {
    const { seq, type, data } = event;
    this.#seen = seq;
    switch (type) {
      case "record.deleted":
      case "record.reset":
        this.#forget();
        break;
      case "message.removed":
      case "message.redacted":
        this.causes.clear(); // they may quote it
        this.outline.touch();
        break;
      case "record.rewound":
        this.outline.touch();
        this.page.touch();
        break;
      case "context.compacted":
      case "record.configured":
        this.page.touch();
        break;
      case "run.failed":
        this.causes.set(data.message, data.error);
        break;
      // A pin or an unpin goes on to change its message's state with no further event.
      case "record.settled":
        for (const n of this.#unsettled) this.page.touch(n);
        this.#unsettled.clear();
        break;
    }
    const n = this.page.touchID(data.message ?? data.id);
    if (n) this.#unsettled.add(n);
    this.#tell("event", event);
    if (!this.#wanted.length) this.refresh();
  }
}
