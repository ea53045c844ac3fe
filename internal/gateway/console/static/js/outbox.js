// The messages that were written here and that Echo is not known to have. They outlast a change of
// record and a reload. A record's are sent one at a time, each under its own id until it has landed,
// so they take effect once and in order.
import { command, readIfThere } from "./api.js";
import { load, save } from "./saved.js";
import { hasModel } from "./status.js";
import { randomID } from "./text.js";

/** Each is {record, message, problem, refused}. One that is refused waits for the reader, and holds up no other. */
let entries = load("outbox") ?? [];
/** By message id. They are never saved. */
const toolContexts = new Map();
const sending = new Set();
const watchers = new Set();

export const unsent = () => entries;

/** Calls watcher at each change until signal aborts. It gets the entry if that has just landed, and may delay its going. */
export function watch(watcher, signal) {
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
  watcher();
}

function changed() {
  save("outbox", entries.length && entries);
  for (const watcher of watchers) watcher();
}

/** `asks` is {agent, toolContext} if the message is to have a reply, given that the agent has a model. */
export function post(record, message, asks) {
  const entry = { record, message: { ...message, id: randomID(12) }, agent: asks?.agent, hasToolContext: Boolean(asks?.toolContext) };
  if (entry.hasToolContext) toolContexts.set(entry.message.id, asks.toolContext);
  entries.push(entry);
  changed();
  sendAll(record);
}

export function discard(entry) {
  entries = entries.filter((other) => other !== entry);
  toolContexts.delete(entry.message.id);
  changed();
}

async function sendAll(record) {
  if (sending.has(record)) return;
  sending.add(record);
  for (let entry, wait = 250; (entry = entries.find((e) => e.record === record && !e.refused)); ) {
    try {
      await deliver(entry);
      await Promise.all([...watchers].map((watcher) => watcher(entry)));
      discard(entry);
      wait = 250;
    } catch (error) {
      Object.assign(entry, { problem: error.message, refused: !error.passing });
      changed();
      if (error.passing) await new Promise((resolve) => setTimeout(resolve, (wait = Math.min(2 * wait, 4000))));
    }
  }
  sending.delete(record);
}

async function deliver(entry) {
  const { record, message } = entry;
  const isThere = () => readIfThere(`records/${record}/archive/${message.id}`);
  if (entry.hasToolContext && !toolContexts.has(message.id)) {
    if (await isThere()) return;
    throw new Error("Its tool context did not outlast the reload.");
  }
  // Decided once, since another content under the same id would be refused.
  message.reply ??= entry.agent !== undefined && (await hasModel(entry.agent));
  changed();
  const settled = await command(record, { ...message, tool_context: message.reply ? toolContexts.get(message.id) : undefined });
  if (!settled && !(await isThere())) throw Object.assign(new Error("Echo has queued it, but has yet to take it in."), { passing: true });
}

for (const { record } of entries) sendAll(record);
