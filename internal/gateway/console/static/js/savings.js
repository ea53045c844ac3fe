// What requests through the proxy came to, with Echo and without.
import { $, h } from "./dom.js";
import { count, number } from "./text.js";

export function showSavings(record) {
  record.on("change", () => {
    const { described } = record;
    const without = described?.messages && ["Costs are counted for requests through the proxy. For this record's, run ",
      h("code", {}, `echoctl export ${record.id} | echoctl estimate -`)];
    showUsage(described?.usage.proxy, without && described.options.compaction === "stepped" && h("p", { class: "note" }, without));
  });
}

/** Fills #savings, with `otherwise` if there is no usage. An equal content is left alone, and so stays selected. */
export function showUsage(usage, otherwise) {
  const content = h("div", {}, usage ? usageView(usage) : otherwise || null);
  if ($("#savings").textContent !== content.textContent) $("#savings").replaceChildren(...content.children);
}

function usageView(usage) {
  const { input_tokens: input, input_cost: cost, cache_misses: misses, cacheable } = usage;
  const row = (name, sent, whole) => h("tr", {}, h("th", { scope: "row" }, name),
    h("td", {}, whole ? number(whole) : ""), h("td", {}, number(sent)), h("td", { class: sent > whole ? "dearer" : "less" }, whole ? change(sent / whole) : ""));
  const group = (source, columns, ...rows) => h("tbody", {},
    h("tr", {}, [h("span", { class: "state", "data-state": source }, source), ...columns].map((heading) => h("th", { scope: "col" }, heading))), rows);
  return [
    h("table", {}, h("caption", {}, `${count(usage.requests, "request")} through the proxy`),
      group("estimated", ["Without", "With Echo"], row("Tokens", usage.sent_tokens, usage.history_tokens), row("Cached cost", usage.sent_cost ?? 0, usage.history_cost)),
      input > 0 && group("reported", [], row("Tokens", input), row("Cached cost", cost ?? 0))),
    h("p", { class: "note" }, "Costs are of input, in tokens at its plain price. ",
      input > 0 ? `The provider reported ${number(usage.cached_tokens)} as cached, and ${number(usage.output_tokens)} of output.`
        : "The provider reported no usage."),
    misses >= 3 && 5 * misses > cacheable && h("p", { class: "error" }, `The cache missed ${number(misses)} of ${count(cacheable, "time")}: ${causeOfMisses(usage)}.`),
  ];
}

function change(ratio) {
  const percent = Math.round(100 * (ratio - 1));
  return percent ? `${Math.abs(percent)}% ${percent < 0 ? "less" : "more"}` : "the same";
}

// echoctl show has the same rules.
function causeOfMisses(usage) {
  if (2 * usage.setup_changes >= usage.cache_misses) return "the client changes its model, system prompt or tools";
  if (!usage.cached_tokens && !usage.cache_write_tokens) return "nothing was ever cached; Anthropic needs the client's cache marks";
  return "the provider drops it early, or cache.lifetime is too long";
}
