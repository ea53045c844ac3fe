// The record's name, its user, its settings, and whether the page is in touch with it.
import { $, setText } from "./dom.js";
import { listUser } from "./records.js";
import { count, number, present, tenantOf } from "./text.js";

export function showHeading(record, _, showPane) {
  const [name, user] = [$("#conversation h1"), $("#user")];
  let wasLive = false;
  function render() {
    const { described } = record;
    const live = record.connected && !record.error;
    wasLive ||= live;
    setText(name, described?.title || record.id);
    document.title = `${name.textContent} · Echo`;
    $("#connection").dataset.live = live;
    setText($("#connection"), live ? "Live" : wasLive ? "Reconnecting" : "Connecting");
    setText($("#problem"), record.error);
    setText($("#facts"), described ? facts(described) : described === null ? "Its first message creates this record." : "");
    setText(user, described?.user ?? "");
    user.hidden = !described?.user;
  }
  user.onclick = () => {
    listUser(record.described.user, tenantOf(record.id));
    showPane("records");
  };
  render();
  record.on("change", render);
}

function facts(described) {
  const { record, title, messages, removed, settled, options } = described;
  return [
    title && record,
    count(present(described), "message"),
    removed && `${number(removed)} removed`,
    settled < messages && `${number(messages - settled)} not settled`,
    options.topic === "none" ? "topics off" : options.topic,
    options.compaction === "stepped" && "stepped",
    options.memory && "memory on",
    options.capacity && `window of ${number(options.capacity)}`,
    options.max_tokens && `budget of ${count(options.max_tokens, "token")}`,
  ].filter(Boolean).join(" · ");
}
