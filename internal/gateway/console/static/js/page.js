// The stretch of a record's messages that is on the page. It is bounded, however long the record is.
import { read } from "./api.js";

const step = 100;
const most = 300;

export class Page {
  /** The messages from position `from` to `to`. Removed ones leave gaps. */
  messages = new Map();
  from = 1;
  to = 0;
  /** The page grows with the record. */
  following = true;
  /** The reader has scrolled up, so the page must not slide away. */
  held = false;
  #fresh = new Set();

  constructor(record) {
    this.record = record;
  }

  /** Has the message at n read again, or all if n is left out. */
  touch(n) {
    if (n) this.#fresh.delete(n);
    else this.#fresh.clear();
  }

  positionOf(id) {
    for (const message of this.messages.values()) if (message.id === id) return message.n;
  }

  /** Touches the message of an id, and returns its position if it is on the page. */
  touchID(id) {
    if (!id) return;
    const n = this.positionOf(id);
    // One that is not here yet may be in an answer that is under way.
    for (const stale of n ? [n] : [...this.#fresh].filter((other) => !this.messages.has(other))) this.touch(stale);
    return n;
  }

  earlier() {
    this.from = Math.max(1, this.from - step);
    if (this.to - this.from >= most) this.#stay(this.from, this.from + most - 1);
  }

  later() {
    this.#stay(Math.max(this.from, this.to + step - most + 1), this.to + step);
  }

  around(n) {
    if (n < this.from || n > this.to) this.#stay(Math.max(1, n - step / 2), n + step / 2);
  }

  latest() {
    Object.assign(this, { following: true, held: false });
  }

  #stay(from, to) {
    Object.assign(this, { from, to, following: false });
  }

  /** Reads what is missing or stale, in a record of so many messages. */
  async load(count) {
    if (this.to >= count) this.following = true;
    if (this.following && count - this.from >= (this.to ? most : step)) {
      if (this.held) this.following = false;
      else this.from = count - step + 1;
    }
    if (this.following) this.to = count;
    const { from, to } = this;
    for (let n = from; n <= to; n++) {
      if (this.#fresh.has(n)) continue;
      let last = n;
      while (last < to && !this.#fresh.has(last + 1)) last++;
      n = await this.#read(n, last);
    }
    for (const held of [this.messages, this.#fresh]) {
      for (const n of held.keys()) if (n < from || n > to) held.delete(n);
    }
  }

  /** Returns the last position that it read: an answer with long messages ends early. */
  async #read(first, last) {
    // Marked before the request, so that a touch during it is not lost.
    for (let n = first; n <= last; n++) this.#fresh.add(n);
    const answer = await read(`records/${this.record}/messages`, { after: first - 1, limit: last - first + 1 }).catch((error) => {
      this.touch();
      throw error;
    });
    const reached = Math.min(last, answer.next || last);
    for (let n = reached + 1; n <= last; n++) this.touch(n);
    for (let n = first; n <= reached; n++) this.messages.delete(n);
    for (const message of answer.messages) if (message.n <= reached) this.messages.set(message.n, message);
    return reached;
  }
}
