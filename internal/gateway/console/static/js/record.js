// One open record. Reads are the truth; events say when to read again, and what.
import { command, read } from "./api.js";
import { Page } from "./page.js";
import { follow } from "./stream.js";
import { Timeline } from "./timeline.js";

// No more of a record's past events than this are replayed.
const replayed = 50_000;
// The least time between two rounds of reads, and the time after one that failed.
const pace = 100;
const retry = 2000;

/** It tells its listeners of "change" (after reads), "event" (new ones only) and "delta". */
export class OpenRecord {
  /** The gateway's description: undefined until it is read, and null if there is no such record. */
  described;
  /** The context as {echo, shown}, where shown is in `format`; or as {error}. */
  context;
  format = "";
  connected = false;
  error = "";

  #listeners = { change: [], event: [], delta: [] };
  #closed = new AbortController();
  #stream;
  /** The latest event that the first read reflected, and the latest that has come. */
  #start = 0;
  #seen = 0;
  /** Positions that events named since the record last settled. */
  #unsettled = new Set();
  #wanted = [];
  #reading = false;

  constructor(id) {
    this.id = id;
    this.#forget();
  }

  on(name, listener) {
    this.#listeners[name].push(listener);
  }

  #tell(name, value) {
    if (!this.#closed.signal.aborted) for (const listener of this.#listeners[name]) listener(value);
  }

  close() {
    this.#closed.abort();
  }

  send(body) {
    return command(this.id, body);
  }

  /** The first position from which on the timeline has every message's tokens. */
  get measuredFrom() {
    return Math.min(this.#firstLoaded ?? Infinity, this.#seen >= this.#start ? this.timeline.first : Infinity);
  }
  #firstLoaded;

  #forget() {
    this.timeline = new Timeline();
    this.page = new Page(this.id);
    this.#firstLoaded = undefined;
  }

  /** Resolves after a round of reads that began after the call. */
  refresh() {
    const done = new Promise((resolve) => this.#wanted.push(resolve));
    if (!this.#reading) this.#readWhileWanted();
    return done;
  }

  async #readWhileWanted() {
    this.#reading = true;
    while ((this.#wanted.length || this.error) && !this.#closed.signal.aborted) {
      const waiting = this.#wanted.splice(0);
      this.error = await this.#read().then(() => "", (error) => error.message);
      this.#tell("change");
      for (const resolve of waiting) resolve();
      await new Promise((resolve) => setTimeout(resolve, this.error ? retry : pace));
    }
    this.#reading = false;
  }

  async #read() {
    const seen = this.#seen;
    const described = await read(`/${this.id}`).catch((error) => {
      if (error.code !== "not_found") throw error;
      return null;
    });
    // A record that is gone, or whose numbers went back, may be in another store now.
    if (!this.#stream || (described ? described.seq < seen : this.described)) this.#follow(described?.seq ?? 0);
    const { page, timeline } = this;
    const [context] = described ? await Promise.all([this.#readContext(), page.load(described.messages)]) : [];
    Object.assign(this, { described, context });
    for (const message of page.messages.values()) timeline.learn(message);
    this.#firstLoaded ??= page.from;
  }

  async #readContext() {
    const { format } = this;
    const path = `/${this.id}/context`;
    try {
      const [echo, other] = await Promise.all([read(path), format && format !== "echo" && read(path, { format })]);
      return { echo, format, shown: other || echo };
    } catch (error) {
      if (error.code !== "over_budget" && error.code !== "not_found") throw error;
      return { error: error.message };
    }
  }

  #follow(seq) {
    this.#stream?.abort();
    this.#stream = new AbortController();
    this.#forget();
    this.#start = seq;
    this.#seen = 0;
    let broken = false;
    follow(this.id, Math.max(0, seq - replayed), AbortSignal.any([this.#closed.signal, this.#stream.signal]), {
      event: (event) => this.#take(event),
      delta: (delta) => this.#tell("delta", delta),
      connected: (connected) => {
        this.connected = connected;
        if ((broken ||= !connected) && connected) this.page.touch();
        this.#tell("change");
        if (connected) this.refresh();
      },
    });
  }

  #take(event) {
    this.#seen = event.seq;
    const past = event.seq <= this.#start;
    if (event.type === "record.deleted" || event.type === "record.reset") this.#forget();
    this.timeline.apply(event);
    if (past && event.seq < this.#start) return;

    const n = this.timeline.positions.get(event.data?.id);
    if (n) {
      this.page.touch(n);
      this.#unsettled.add(n);
    }
    if (event.type === "record.rewound" || event.type === "context.compacted") this.page.touch();
    // A pin or an unpin goes on to change its message's state with no further event.
    if (event.type === "record.settled") {
      for (const position of this.#unsettled) this.page.touch(position);
      this.#unsettled.clear();
    }
    if (!past) this.#tell("event", event);
    if (!this.#wanted.length) this.refresh();
  }
}
