// Calls the gateway. A failure is an Error with the gateway's code and message.
import { parse } from "./text.js";
import { replaceToken, token } from "./token.js";

const failure = (code, message) => Object.assign(new Error(message), { code });

/** The path is below /v1/records. The URL is relative, so a proxy may serve Echo under a prefix. */
export async function request(path, query = {}, options = {}) {
  for (;;) {
    const sent = token();
    const headers = { ...options.headers, ...(sent && { Authorization: `Bearer ${sent}` }) };
    const url = `v1/records${path}?${new URLSearchParams(query)}`;
    const response = await fetch(url, { signal: AbortSignal.timeout(30_000), ...options, headers, cache: "no-store" }).catch(() => {
      throw failure("unreachable", "The gateway cannot be reached.");
    });
    if (response.ok) return response;
    const body = await response.json().catch(() => ({}));
    if (response.status !== 401) throw failure(body.code, body.error ?? `The gateway answered with status ${response.status}.`);
    await replaceToken(sent);
  }
}

export async function read(path, query) {
  const response = await request(path, query);
  return parse(await response.text());
}

/** Resolves once the command has settled, or is stored and slow to. It fails if Echo rejects the command. */
export async function command(record, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await request(`/${record}/commands`, { wait: true, timeout: "3s" }, options);
  return response.json();
}
