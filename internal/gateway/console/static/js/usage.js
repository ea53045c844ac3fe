// What a record's requests through the proxy have used. echoctl show has the same rules.
import { count, number } from "./text.js";

export function describeUsage(usage) {
  const reported = usage.input_tokens > 0 || usage.output_tokens > 0;
  const missesOften = usage.cache_misses >= 3 && 5 * usage.cache_misses > usage.cacheable;
  return [
    `Proxy: ${count(usage.requests, "request")}`,
    reported && `reported ${count(usage.input_tokens, "token")} in (${number(usage.cached_tokens)} cached), ${number(usage.output_tokens)} out`,
    `estimated ${number(usage.sent_tokens)} sent, ${number(usage.history_tokens)} with the whole history`,
    missesOften && `the cache missed ${number(usage.cache_misses)} of ${count(usage.cacheable, "time")}: ${causeOfMisses(usage)}`,
  ].filter(Boolean).join(" · ");
}

function causeOfMisses(usage) {
  if (2 * usage.setup_changes >= usage.cache_misses) return "the client changes its model, system prompt or tools";
  if (!usage.cached_tokens && !usage.cache_write_tokens) return "nothing was ever cached; Anthropic needs the client's cache marks";
  return "the provider drops it early, or cache.lifetime is too long";
}
