// The list of records, a page at a time.
import { read } from "./api.js";
import { $, arrange, h, keyed, setText } from "./dom.js";
import { count } from "./text.js";

const poll = 4000;

const [form, input, list, note, back, next] = ["#open", "#open input", "#record-list", "#records-note", "#records-back", "#records-next"].map((id) => $(id));
const views = keyed((r) => r.record, recordView);
let cursors = [];
let records = [];
let current;
let latest = 0;
let timer;

function recordView({ record }) {
  const [size, topic] = [h("span", { class: "cost" }), h("bdi", { class: "note line" })];
  const link = h("a", { href: `#/${record}`, title: record }, h("b", { class: "line" }, record), size, topic);
  return {
    element: h("li", {}, link),
    update(r) {
      setText(size, r.messages.toLocaleString("en"));
      size.title = count(r.messages, "message");
      setText(topic, r.elicitations.length ? "Waits for an answer" : r.topic || "No topic");
      link.ariaCurrent = record === current ? "page" : null;
    },
  };
}

function render() {
  arrange(list, views(records).map((view, i) => {
    view.update(records[i]);
    return view.element;
  }));
}

// Records come in the order of their ids, so those with a prefix follow the last id before it.
const before = (prefix) => prefix && prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) - 1) + "z".repeat(128 - prefix.length);

async function load() {
  clearTimeout(timer);
  const mine = ++latest;
  const prefix = input.value.trim().slice(0, 128);
  try {
    const page = await read("", { cursor: cursors.at(-1) ?? before(prefix), limit: 50 });
    if (mine !== latest) return;
    records = page.records.filter((r) => r.record.startsWith(prefix));
    next.value = records.length === page.records.length ? (page.next ?? "") : "";
    next.hidden = !next.value;
    back.hidden = !cursors.length;
    setText(note, records.length ? "" : prefix ? "No record begins like that. Press Enter to start it." : "No records yet. Each conversation that reaches Echo appears here.");
    render();
  } catch (error) {
    if (mine !== latest) return;
    setText(note, error.message);
  }
  timer = setTimeout(() => document.hidden || load(), poll);
}

/** Marks the open record, and keeps its entry as fresh as the rest of the page. */
export function markRecord(record) {
  current = record?.id;
  render();
  let existed;
  record?.on("change", () => {
    if (existed !== undefined && existed !== Boolean(record.described)) load();
    if (record.described !== undefined) existed = Boolean(record.described);
    records = records.map((r) => (r.record === current && record.described) || r);
    render();
  });
}

function turn(to) {
  cursors = to;
  list.parentElement.scrollTop = 0;
  load();
}

input.oninput = () => turn([]);
next.onclick = () => turn([...cursors, next.value]);
back.onclick = () => turn(cursors.slice(0, -1));
form.onsubmit = (event) => {
  event.preventDefault();
  location.hash = `#/${input.value}`;
  form.reset();
  turn([]);
};
document.addEventListener("visibilitychange", () => document.hidden || load());
load();
