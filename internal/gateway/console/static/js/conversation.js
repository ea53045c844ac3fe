// The messages in their topics' bands, and moving among them.
import { cutsAfter, cutView } from "./cuts.js";
import { $, arrange, h, keyed, setText } from "./dom.js";
import { endingView } from "./ending.js";
import { messageView } from "./message.js";
import { number } from "./text.js";

/** Returns reveal(n, words), which brings any message of the record into view, and marks a search's words in it. */
export function showConversation(record) {
  const [scroller, list, earlier, later, latest] = ["#scroller", "#messages", "#earlier", "#later", "#latest"].map((id) => $(id));
  const messageViews = keyed((m) => `${m.n} ${m.id}`, (m) => messageView(record, m));
  const bandViews = keyed((band) => JSON.stringify(band), bandView);
  const cutViews = keyed((cut) => JSON.stringify(cut), (cut) => cutView(cut, reveal));
  const endingViews = keyed((m) => [m.id, m.status, m.stop, m.failure, record.causes.get(m.id)].join(" "), (m) => endingView(record, m));
  const rowOf = (n) => $(`[data-n="${n}"]`, list);
  const toEnd = () => (scroller.scrollTop = scroller.scrollHeight);
  let stuck = true;
  let found = {};

  function rowsOf(messages) {
    const { outline } = record;
    const bands = messages.map((m) => outline.bandAt(m.n));
    const cuts = messages.map((_, i) => cutsAfter(messages, i, outline.compactions));
    const [headings, lines] = [bandViews([...new Set(bands)].filter(Boolean)), cutViews(cuts.flat())];
    const hasEnding = (m) => m.stop || m.failure;
    const endings = endingViews(messages.filter(hasEnding));
    const due = [];
    return messageViews(messages).flatMap((view, i) => {
      view.update(messages[i], found.n === messages[i].n ? found.words : []);
      view.element.dataset.colour = bands[i]?.label ? bands[i].colour : "";
      const heading = bands[i] && bands[i] !== bands[i - 1] ? [headings.shift()] : [];
      // A run's ending stands where its reply would: after its steps, and before the user's next message.
      if (hasEnding(messages[i])) due.push(endings.shift());
      const ended = messages[i + 1]?.role === "assistant" || messages[i + 1]?.role === "tool" ? [] : due.splice(0);
      return [...heading, view.element, ...ended, ...lines.splice(0, cuts[i].length)];
    });
  }

  function render() {
    const { page, described } = record;
    const messages = [...page.messages.values()].sort((a, b) => a.n - b.n);
    const rows = rowsOf(messages);
    const after = (described?.messages ?? 0) - page.to;
    holdingPlace(() => {
      arrange(list, rows);
      earlier.hidden = page.from <= 1;
      later.hidden = page.following || after <= 0;
    });
    setText(earlier, `Show earlier (${number(page.from - 1)})`);
    setText(later, `Show later (${number(after)})`);
    $("#no-messages").hidden = described === undefined || messages.length > 0 || page.from > 1;
    latest.hidden = stuck && page.following;
  }

  // Keeps the first message that begins in view, or else the last, where it is, whatever comes and goes above it.
  function holdingPlace(change) {
    const top = (element) => element.getBoundingClientRect().top;
    const rows = stuck ? [] : [...list.querySelectorAll(".message")];
    const anchor = rows.find((row) => top(row) >= top(scroller)) ?? rows.at(-1);
    const before = anchor && top(anchor);
    change();
    if (stuck) toEnd();
    else if (anchor?.isConnected) scroller.scrollTop += top(anchor) - before;
  }

  function stick(now) {
    stuck = now;
    record.page.held = !now;
    latest.hidden = stuck && record.page.following;
  }

  const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;

  // Only a move upwards lets go of the end: new content also puts it out of sight for a moment.
  let lastTop = 0;
  scroller.onscroll = () => {
    if (atEnd() || scroller.scrollTop < lastTop) stick(atEnd() && record.page.following);
    lastTop = scroller.scrollTop;
  };
  const sizes = new ResizeObserver(() => stuck && toEnd());
  for (const id of ["#scroller", "#run", "#questions", "#outbox"]) sizes.observe($(id));

  async function turn(direction, n) {
    stick(false);
    record.page[direction]();
    await record.refresh();
    rowOf(n)?.focus({ preventScroll: true });
  }
  earlier.onclick = () => turn("earlier", record.page.from - 1);
  later.onclick = () => turn("later", record.page.to + 1);
  latest.onclick = () => {
    record.page.latest();
    stick(true);
    record.refresh();
  };

  list.onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const rows = [...list.querySelectorAll(".message")];
    const next = by && rows[rows.indexOf(event.target.closest(".message")) + by];
    if (!next) return;
    event.preventDefault();
    next.focus();
  };

  setText($("#no-messages pre"), `nats pub echo.in.${record.id} '{"text":"The sky is blue."}'`);
  record.on("change", render);

  async function reveal(n, words = []) {
    found = { n, words };
    stick(false);
    record.page.around(n);
    await record.refresh();
    const row = rowOf(n);
    (row?.querySelector("mark.best") ?? row)?.scrollIntoView({ block: "center" });
    row?.focus({ preventScroll: true });
    stick(atEnd() && record.page.following); // a message near the end moves nothing
  }
  return reveal;
}

function bandView({ label, colour, changed }) {
  return h("li", { class: "band", "data-colour": label ? colour : "" },
    h("h2", {}, h("span", {}, !label ? "No topic" : changed ? "Topic changed" : "Topic"), " ", h("bdi", {}, label)));
}
