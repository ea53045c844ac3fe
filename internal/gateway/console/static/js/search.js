// Search over all of a record's messages, in the context or not.
import { read } from "./api.js";
import { $, h, setText } from "./dom.js";
import { standing } from "./standing.js";
import { clip, count, gist, number, speaker } from "./text.js";

export function showSearch(record, reveal) {
  const [form, input, panel] = [$("#search"), $("#search input"), $("#hits")];
  let latest = 0;
  let typing;

  async function search() {
    clearTimeout(typing);
    const mine = ++latest;
    const q = input.value.trim();
    let hits = [];
    let note = "";
    try {
      if (q) hits = (await read(`/${record.id}/search`, { q: clip(q, 500), k: 20 })).messages;
      note = hits.length ? `${count(hits.length, "result")}, best first` : "Nothing in this record matches.";
    } catch (error) {
      note = error.code === "not_found" ? "This record has no messages." : error.message;
    }
    if (mine !== latest) return;
    panel.hidden = !q;
    setText($("p", panel), note);
    $("ol", panel).replaceChildren(...hits.map(hit));
  }

  function close() {
    clearTimeout(typing);
    latest++;
    panel.hidden = true;
    $("ol", panel).replaceChildren();
  }

  function hit(message) {
    const { state } = standing(message, record);
    const open = () => {
      close();
      reveal(message.n);
    };
    return h("li", {}, h("button", { onclick: open },
      h("span", { class: "n" }, number(message.n)), h("bdi", { class: "speaker" }, clip(speaker(message), 24)),
      h("span", { class: "line", dir: "auto" }, clip(gist(message), 300)), h("span", { class: "state", "data-state": state }, state)));
  }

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
