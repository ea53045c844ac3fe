// The lines in a conversation where it was compacted or rewound, and the list of its compactions.
import { $, arrange, h, keyed, setText } from "./dom.js";
import { count, number } from "./text.js";

const reasons = {
  budget: "as the budget was near",
  capacity: "as the window was full",
  savings: "as that saves more than it costs",
  lapsed: "as the cache had lapsed",
};

/** Returns those that follow one of the messages. A compaction after a message that was removed follows the one before. */
export function cutsAfter(messages, i, compactions) {
  const [message, next] = [messages[i], messages[i + 1]];
  const cuts = compactions.filter(({ through }) => through >= message.n && through < (next?.n ?? message.n + 1));
  if (message.status !== "rewound" || next?.status === "rewound") return cuts;
  const kept = messages.findLastIndex((m, j) => j < i && m.status !== "rewound");
  return [...cuts, { rewound: messages[kept + 1].n }];
}

export function cutView(cut, reveal) {
  if (cut.rewound) return h("li", { class: "cut note" }, `Rewound to before message ${number(cut.rewound)}`);
  const { tokens_before: before, tokens_after: after, reason, archived, dropped, first } = cut;
  const changes = [archived && `${count(archived, "message")} shortened`, dropped && `${count(dropped, "message")} left out`].filter(Boolean);
  return h("li", { class: "cut note compaction" },
    h("b", {}, `Compacted from ${number(before)} to ${number(after)} tokens`), `, ${reasons[reason] ?? reason}. `,
    first && [changes.join(" and "), ", from ", h("button", { class: "link", onclick: () => reveal(first) }, `message ${number(first)}`), " on."]);
}

export function showCompactions(record, reveal) {
  const panel = $("#compactions");
  const views = keyed((cut) => JSON.stringify(cut), ({ through, reason, tokens_before: before, tokens_after: after }) =>
    h("li", {}, h("button", { class: "link", onclick: () => reveal(through) }, `After message ${number(through)}`),
      `: ${number(before)} to ${number(after)} tokens, ${reasons[reason] ?? reason}`));
  record.on("change", () => {
    const { compactions } = record.outline;
    panel.hidden = !compactions.length;
    setText($("summary", panel), count(compactions.length, "compaction"));
    arrange($("ol", panel), views(compactions.toReversed()));
  });
}
