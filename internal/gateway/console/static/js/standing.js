// Says in words where a message stands, and why.
import { number } from "./text.js";

const reasons = {
  on_topic: "on topic",
  off_topic: "off topic",
  anchor: "opens the topic",
  follows: "follows a kept message",
  topic_changed: "belongs to the new topic",
  no_topic: "no topic to hold it to",
  filter_off: "off topic, but the filter is off",
  system: "system messages always stay",
  pinned: "stays whole until it is unpinned",
  answer: "answers the agent's question",
  unjudged: "no judge could tell",
};

const judges = { llm: "judged by the model", fallback: "judged locally, as the model failed" };

/** Returns {state, why}. The state is also the word that is shown. */
export function standing(message, record) {
  const { state, why } = place(message, record);
  const judge = ["included", "excluded"].includes(state) && judges[message.judge];
  return { state, why: judge ? `${why} · ${judge}` : why };
}

function place(message, record) {
  const reason = reasons[message.reason] ?? message.reason;
  const context = record.context?.echo;
  const sent = context?.messages.find((m) => m.n === message.n);
  if (message.status === "rewound") return { state: "rewound", why: "taken out of the conversation" };
  if (message.pinned) return { state: "pinned", why: reasons.pinned };
  switch (message.status) {
    case "pending":
      return { state: "pending", why: "waits for its verdict" };
    case "excluded": {
      const why = message.role && message.role !== "user" ? "follows an off-topic message" : reason;
      const until = record.described?.options.compaction === "stepped" ? "a compaction takes it" : "the talk moves on";
      return { state: "excluded", why: sent ? `${why}, but sent until ${until}` : why };
    }
    case "evicted":
      return { state: "evicted", why: "too old for the window" };
  }
  if (context && !sent && record.described.options.compaction === "stepped") return { state: "evicted", why: "left out by a compaction" };
  if (context && !sent) return { state: "included", why: `${reason}, but the context has no room for it` };
  if (message.compacted) return { state: "archived", why: `shortened by the compaction after message ${number(message.compacted)}` };
  if (message.stub) return { state: "archived", why: "long, so a stub stands for it" };
  if (sent?.kind === "stub") return { state: "archived", why: "a stub stands for its calls' arguments" };
  return { state: "included", why: reason };
}
