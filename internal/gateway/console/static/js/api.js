// Calls the gateway. A failure is an Error with the gateway's code and message. It is `passing`
// if the same call may work later.
import { parse } from "./text.js";
import { askForToken, token } from "./token.js";

const failure = (message, code, passing) => Object.assign(new Error(message), { code, passing });
const unreachable = () => failure("The gateway cannot be reached.", "unreachable", true);

/** The path is below /v1. The URL is relative, so a proxy may serve Echo under a prefix. */
export async function request(path, query = {}, options = {}) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const url = `v1/${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000), ...options, headers, cache: "no-store" }).catch(() => {
    throw unreachable();
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) return askForToken();
  const body = await response.json().catch(() => ({}));
  throw failure(body.error ?? `The gateway answered with status ${status}.`, body.code, status === 429 || status > 500);
}

const bodyOf = (response) => response.text().then(parse, () => Promise.reject(unreachable()));

export const read = (path, query) => request(path, query).then(bodyOf);

/** Like read, but gives null for what does not exist. */
export const readIfThere = (path) => read(path).catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));

/** Resolves to true once the command has settled, and to false if it is stored and slow to. It fails if Echo rejects it. */
export async function command(record, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await request(`records/${record}/commands`, { wait: true, timeout: "3s" }, options);
  await bodyOf(response);
  return response.status === 200;
}
