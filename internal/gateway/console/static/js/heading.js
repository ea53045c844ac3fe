// The record's name, its settings, and whether the page is in touch with it.
import { $, setText } from "./dom.js";
import { count, number } from "./text.js";
import { describeUsage } from "./usage.js";

export function showHeading(record) {
  setText($("#conversation h1"), record.id);
  let wasLive = false;
  record.on("change", () => {
    const live = record.connected && !record.error;
    wasLive ||= live;
    $("#connection").dataset.live = live;
    setText($("#connection"), live ? "Live" : wasLive ? "Reconnecting" : "Connecting");
    setText($("#problem"), record.error);
    setText($("#facts"), record.described ? facts(record.described) : record.described === null ? "Its first message creates this record." : "");
    const usage = record.described?.usage.proxy;
    $("#usage").hidden = !usage;
    setText($("#usage"), usage ? describeUsage(usage) : "");
  });
}

function facts({ messages, settled, options }) {
  return [
    count(messages, "message"),
    settled < messages && `${number(messages - settled)} not settled`,
    options.topic === "none" ? "topics off" : options.topic,
    options.compaction === "stepped" && "stepped",
    options.capacity && `window of ${number(options.capacity)}`,
    options.max_tokens && `budget of ${count(options.max_tokens, "token")}`,
  ].filter(Boolean).join(" · ");
}
