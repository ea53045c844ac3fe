// Turns values into text.

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const clip = (text, length) => (text.length > length ? text.slice(0, length).replace(/[\ud800-\udbff]$/, "") + "…" : text);

/** Shows any JSON value, a string without its quotes. */
export const plain = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** A message as one text, with its tool calls. */
export function gist(message) {
  const calls = (message.tool_calls ?? []).map((call) => `${call.name}(${plain(call.arguments)})`);
  return [message.text, ...calls].filter(Boolean).join("\n");
}

export const speaker = (message) => message.author || message.name || message.role || "user";

/** The tenant before a record's name, which only the operator sees. */
export const tenantOf = (record) => record.match(/^(.*):/)?.[1] ?? "";

/** Matches what can name a record. */
export const recordName = /^(?:[\w-]{1,64}:)?[\w-]{1,128}$/;

/** How many messages a record has now. */
export const present = ({ messages, removed = 0 }) => messages - removed;

/** JSON.parse, but a number that JavaScript would round keeps its digits for JSON.stringify. */
export const parse = (text) =>
  JSON.parse(text, (_, value, parsed) =>
    typeof value === "number" && parsed && String(value) !== parsed.source ? JSON.rawJSON(parsed.source) : value);

export const randomID = (bytes) => Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (b) => b.toString(16).padStart(2, "0")).join("");
