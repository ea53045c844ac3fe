// Follows a record's server-sent events. EventSource cannot send a token, so this reads them itself.
import { request } from "./api.js";

// The gateway sends a comment every 15 s, so a longer silence is a dead connection.
const silence = 40_000;

/** Calls on.event and on.delta until signal aborts, and on.connected(true or false) as the stream opens and breaks. */
export async function follow(record, after, signal, on) {
  for (let wait = 250; !signal.aborted; wait = Math.min(2 * wait, 4000)) {
    const attempt = new AbortController();
    const over = AbortSignal.any([signal, attempt.signal]);
    // A browser opens six connections to a host, so a hidden tab gives its stream up.
    document.addEventListener("visibilitychange", () => attempt.abort(), { signal: over });
    if (document.hidden) {
      await new Promise((resolve) => (over.onabort = resolve));
      continue;
    }
    let watchdog;
    const alive = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => attempt.abort(), silence);
    };
    try {
      alive();
      const response = await request(`records/${record}/events`, { after }, { signal: over });
      on.connected(true);
      for await (const { name, data } of frames(response.body, alive)) {
        wait = 250;
        if (name === "delta") on.delta(data);
        else if (data.seq > after) {
          after = data.seq;
          on.event(data);
        }
      }
    } catch {
      // However the stream ended, the remedy is to open it again.
    }
    clearTimeout(watchdog);
    attempt.abort();
    if (!signal.aborted) on.connected(false);
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function* frames(body, alive) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let name;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    alive();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event: ")) name = line.slice("event: ".length);
      else if (line.startsWith("data: ")) yield { name, data: JSON.parse(line.slice("data: ".length)) };
    }
  }
}
