// What only a record's events tell: where each topic began, who gave each verdict, and when
// the context was compacted or rewound.
// Events expire before messages do, so any of it may be unknown for old messages.

export class Timeline {
  /** The position of each message id. */
  positions = new Map();
  /** The tokens of the message at each position. */
  tokens = new Map();
  /** Who judged the message at each position, where it was not simply the local judge. */
  judges = new Map();
  /** Topics in order, as {n, label, from, changed}. An empty label is no topic. */
  bands = [];
  /** Compactions and rewinds in order, as {n, seq, type, data}. Each came after the message at n. */
  cuts = [];
  /** The positions of the first and the last message that the events showed. */
  first = Infinity;
  last = 0;

  learn({ id, n, tokens }) {
    this.positions.set(id, n);
    this.tokens.set(n, tokens);
  }

  isRewound(n) {
    return this.cuts.some(({ type, data }) => type === "record.rewound" && data.n <= n && n <= data.through);
  }

  apply({ seq, type, data }) {
    const n = this.positions.get(data?.id);
    switch (type) {
      case "message.accepted":
        this.learn(data);
        this.first = Math.min(this.first, data.n);
        this.last = data.n;
        break;
      case "message.included":
      case "message.excluded":
        if (data.fallback || data.judge === "llm") this.judges.set(n, data.fallback ? "fallback" : "llm");
        else this.judges.delete(n);
        if (n && data.topic && !this.bands.length) this.#begin(n, data);
        break;
      case "topic.set": {
        const latest = this.bands.at(-1);
        this.#begin(latest?.erased ? latest.n : (this.positions.get(data.from?.[0]) ?? this.last), data);
        break;
      }
      case "topic.changed":
        this.#begin(this.positions.get(data.since) ?? this.last, data);
        break;
      case "record.configured":
        if (data.options.topic === "none" && this.bands.at(-1)?.label) this.#begin(this.last + 1, { topic: "" });
        break;
      case "context.compacted":
        this.cuts.push({ n: data.through, seq, type, data });
        break;
      case "record.rewound": {
        this.cuts.push({ n: data.through, seq, type, data });
        // What follows has the topic that held before the rewound messages.
        const before = this.bandAt(data.n - 1) ?? { label: "", from: [] };
        if (this.bands.at(-1)?.n >= data.n) this.#begin(data.through + 1, { topic: before.label, from: before.from });
        break;
      }
      case "message.removed":
        this.tokens.delete(n);
        // A label may repeat the words of the messages that it was made from.
        for (const band of this.bands) if (band.from.includes(data.id)) Object.assign(band, { label: "", erased: true });
        break;
    }
  }

  #begin(n, { topic, from = [], since }) {
    while (this.bands.at(-1)?.n >= n) this.bands.pop();
    // A topic that comes back has the colour that it had.
    const colour = this.bands.find((band) => band.label === topic)?.colour ?? (this.bands.at(-1)?.colour ?? -1) + 1;
    this.bands.push({ n, label: topic, from, colour: colour % 6, changed: Boolean(since) });
  }

  bandAt(n) {
    return this.bands.findLast((band) => band.n <= n);
  }
}
