// The list of records, newest first and a page at a time.
import { read } from "./api.js";
import { $, arrange, h, keyed, setText } from "./dom.js";
import { count, number, present, recordName } from "./text.js";
import { tenant } from "./token.js";

const poll = 4000;

const [form, input, tenants, anyUser, list, note, start, back, next] =
  ["#open", "#open input", "#tenants", "#any-user", "#record-list", "#records-note", "#start-named", "#records-back", "#records-next"].map((id) => $(id));
const views = keyed((r) => r.record, recordView);
let cursors = [];
let records = [];
let user = "";
let current;
let latest = 0;
let timer;
/** The last first page of all the records in view, and who is told of the next. */
let overview;
let onOverview;

function recordView({ record }) {
  const [name, size, topic, whose] = [h("b", { class: "line", dir: "auto" }), h("span", { class: "cost" }), h("bdi", { class: "note line" }), h("bdi", { class: "note line whose" })];
  const link = h("a", { href: `#/${record}`, title: record }, name, size, topic, whose);
  return {
    element: h("li", {}, link),
    update(r) {
      setText(name, r.title || record);
      setText(size, number(present(r)));
      size.title = count(present(r), "message");
      setText(topic, r.elicitations.length ? "Waits for an answer" : r.topic || "No topic");
      setText(whose, r.user ?? "");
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

/** Resolves to true if the list is now that of what is typed. */
async function load() {
  clearTimeout(timer);
  const mine = ++latest;
  const q = input.value.trim();
  const page = await read("records", { q, user, tenant: tenants.value, order: "recent", cursor: cursors.at(-1), limit: 50 }).catch((error) => ({ error }));
  if (mine !== latest) return false;
  timer = setTimeout(() => document.hidden || load(), poll);
  note.className = page.error ? "error" : "note";
  if (page.error) {
    setText(note, page.error.message);
    return false;
  }
  records = page.records;
  next.value = page.next ?? "";
  next.hidden = !next.value;
  back.hidden = !cursors.length;
  start.hidden = !recordName.test(q) || records.some((r) => r.record === q);
  start.href = `#/${q}`;
  setText(start, `Start a record named ${q}`);
  setText(note, page.total ? `${count(page.total, "record")}, newest first` : q || user ? "No record is like that." : "No records yet.");
  render();
  if (!q && !user && !cursors.length) {
    overview = { ...page, tenant: tenant || tenants.value };
    onOverview?.(overview);
  }
  return true;
}

/** Calls listener with the total and the usage of all records in view, until signal aborts. */
export function watchOverview(listener, signal) {
  onOverview = listener;
  signal.addEventListener("abort", () => (onOverview = undefined));
  if (overview) listener(overview);
  input.value = "";
  listUser("", tenants.value);
}

/** Marks the open record, and keeps its entry as fresh as the rest of the page. */
export function markRecord(record) {
  current = record?.id;
  render();
  let existed;
  record?.on("change", () => {
    const isBack = note.className === "error" && record.connected && !record.error;
    if (isBack || (existed !== undefined && existed !== Boolean(record.described))) load();
    if (record.described !== undefined) existed = Boolean(record.described);
    records = records.map((r) => (r.record === current && record.described) || r);
    render();
  });
}

/** Lists one user's records, or with "" everyone's. A user is one within a tenant, which the operator names. */
export function listUser(name, within) {
  user = name;
  anyUser.hidden = !user;
  setText(anyUser, `× User ${user}`);
  offerTenants([within]);
  tenants.value = within;
  turn([]);
}

function offerTenants(names) {
  const offered = [...tenants.options].map((option) => option.value);
  tenants.append(...names.filter((name) => !offered.includes(name)).map((name) => h("option", { value: name }, name ? `Tenant ${name}` : "All tenants")));
  tenants.hidden = tenants.options.length < 2;
}

function turn(to) {
  cursors = to;
  list.parentElement.scrollTop = 0;
  return load();
}

input.oninput = tenants.onchange = () => turn([]);
anyUser.onclick = () => listUser("", tenants.value);
next.onclick = () => turn([...cursors, next.value]);
back.onclick = () => turn(cursors.slice(0, -1));
// Enter opens the record of that very name, or else the newest that matches. It starts none.
form.onsubmit = async (event) => {
  event.preventDefault();
  const q = input.value.trim();
  if (!q || !(await turn([]))) return;
  const named = records.find((r) => r.record === q) ?? (next.value && recordName.test(q) && (await read(`records/${q}`).catch(() => undefined)));
  const chosen = named || records[0];
  if (chosen) location.hash = `#/${chosen.record}`;
  else start.focus();
};
start.onclick = () => setTimeout(() => {
  input.value = "";
  turn([]);
});
document.addEventListener("visibilitychange", () => document.hidden || load());

$("#tenant").hidden = !tenant;
setText($("#tenant"), tenant);
offerTenants([""]);
// The list works without them.
if (!tenant) read("tenants").then((all) => offerTenants(all.tenants.map((t) => t.tenant)), () => {});
load();
