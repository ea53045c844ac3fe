// A record's course: its topics, its compactions, and what each message adds to the history.
import { read } from "./api.js";

// The tokens of the newest `most` messages are read, `step` at a time.
const step = 1000;
const most = 20_000;

export class Outline {
  /** Topics in order, as {n, label, colour, changed}. An empty label is no topic. */
  bands = [];
  compactions = [];
  /** The tokens of each position from `first` on. */
  tokens = [];
  first = 1;
  #stale = true;

  constructor(record) {
    this.record = record;
  }

  /** Has the tokens read again, as after an erasure or a rewind. */
  touch() {
    this.#stale = true;
  }

  bandAt(n) {
    return this.bands.findLast((band) => band.n <= n);
  }

  /** Reads what is new in a record of so many messages, and one step of the older. Resolves to true if there is more of those. */
  async load(count) {
    const afresh = this.#stale || count - this.first - this.tokens.length >= step;
    this.#stale = false;
    let [first, tokens] = afresh ? [Math.max(1, count - step + 1), []] : [this.first, this.tokens];
    const page = (after, limit) => read(`records/${this.record}/outline`, { after, limit }).catch((error) => {
      this.touch();
      throw error;
    });
    const newest = await page(first - 1 + tokens.length, step);
    tokens = [...tokens, ...newest.tokens];
    const earlier = () => Math.min(first - 1, step, most - tokens.length);
    if (earlier() > 0) {
      const older = await page(first - 1 - earlier(), earlier());
      [first, tokens] = [first - older.tokens.length, [...older.tokens, ...tokens]];
    }
    Object.assign(this, { first, tokens, compactions: newest.compactions, bands: bandsOf(newest.topics) });
    return earlier() > 0;
  }
}

// A topic that comes back has the colour that it had.
function bandsOf(topics) {
  const labels = [...new Set(topics.map(({ topic }) => topic))];
  return topics.map(({ n, topic }, i) => ({ n, label: topic, colour: labels.indexOf(topic) % 6, changed: i > 0 }));
}
