// Search over all of a record's messages, in the context or not, and over its user's other records.
import { read } from "./api.js";
import { $, h, showFailure } from "./dom.js";
import { snippet, wordsOf } from "./marks.js";
import { sourceLink } from "./source.js";
import { standing } from "./standing.js";
import { clip, count, gist, number, speaker, tenantOf } from "./text.js";

export function showSearch(record, reveal) {
  const [form, input, panel] = [$("#search"), $("#search input"), $("#hits")];
  let latest = 0;
  let typing;

  async function search() {
    clearTimeout(typing);
    const mine = ++latest;
    const q = input.value.trim();
    const [own, others, failure] = q ? await find(clip(q, 500)).catch((error) => [[], [], error]) : [[], []];
    if (mine !== latest) return;
    const words = wordsOf(q);
    const found = own.length ? `${count(own.length, "result")}, best first` : "Nothing in this record matches.";
    panel.hidden = !q;
    showFailure($("p", panel), failure ?? { message: found });
    $("ol", panel).replaceChildren(...own.map((m) => hit(m, words)), ...others.map((m) => otherHit(m, words)));
  }

  async function find(q) {
    if (record.described === null) return [[], []];
    const user = record.described?.user;
    const [own, all] = await Promise.all([
      read(`${record.path}/search`, { q, k: 20 }),
      // The record's own results do not wait on a failure there.
      user && read(`users/${encodeURIComponent(user)}/search`, { q, k: 25, tenant: tenantOf(record.id) }).catch(() => undefined),
    ]);
    return [own.messages, all?.messages.filter((m) => m.record !== record.id).slice(0, 5) ?? []];
  }

  function close() {
    clearTimeout(typing);
    latest++;
    panel.hidden = true;
    $("ol", panel).replaceChildren();
  }

  function hit(message, words) {
    const { state } = standing(message, record);
    const open = () => {
      close();
      reveal(message.n, words);
    };
    return h("li", {}, h("button", { onclick: open },
      h("span", { class: "n" }, number(message.n)), h("bdi", { class: "speaker" }, clip(speaker(message), 24)),
      h("span", { class: "line", dir: "auto" }, snippet(gist(message), words)), h("span", { class: "state", "data-state": state }, state)));
  }

  const otherHit = (find, words) => h("li", { class: "elsewhere" }, sourceLink(find), h("span", { class: "line", dir: "auto" }, snippet(find.text, words)));

  input.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(search, 200);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  form.onkeydown = panel.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    close();
    input.focus();
  };
  record.on("event", ({ type }) => {
    if (!panel.hidden && (type === "message.removed" || type === "record.deleted")) search();
  });
}
