// The messages in their topics' bands, and moving among them.
import { $, arrange, h, keyed, setText } from "./dom.js";
import { messageView } from "./message.js";
import { number } from "./text.js";

const compactionReasons = {
  budget: "as the budget was near",
  capacity: "as the window was full",
  savings: "as that saves more than it costs",
  lapsed: "as the cache had lapsed",
};

/** Returns reveal(n), which brings any message of the record into view. */
export function showConversation(record) {
  const [scroller, list, earlier, later, latest] = ["#scroller", "#messages", "#earlier", "#later", "#latest"].map((id) => $(id));
  const messageViews = keyed((m) => `${m.n} ${m.id}`, (m) => messageView(record, m));
  const bandViews = keyed((band) => `${band.n} ${band.label}`, bandView);
  const cutViews = keyed((cut) => cut.seq, cutView);
  const rowOf = (n) => $(`[data-n="${n}"]`, list);
  const toEnd = () => (scroller.scrollTop = scroller.scrollHeight);
  let stuck = true;

  function render() {
    const { page, timeline, described } = record;
    const messages = [...page.messages.values()].sort((a, b) => a.n - b.n);
    const bands = messages.map((m) => timeline.bandAt(m.n));
    const headings = bandViews([...new Set(bands)].filter(Boolean));
    const cuts = timeline.cuts.filter((cut) => page.messages.has(cut.n));
    const lines = cutViews(cuts);
    const rows = messageViews(messages).flatMap((view, i) => {
      view.update(messages[i]);
      view.element.dataset.colour = bands[i]?.label ? bands[i].colour : "";
      const heading = bands[i] && bands[i] !== bands[i - 1] ? [headings.shift()] : [];
      return [...heading, view.element, ...lines.filter((_, j) => cuts[j].n === messages[i].n)];
    });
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

  // Keeps the first message in view where it is, whatever comes and goes above it.
  function holdingPlace(change) {
    const top = (element) => element.getBoundingClientRect().top;
    const anchor = !stuck && [...list.querySelectorAll(".message")].find((row) => top(row) >= top(scroller));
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

  // Only a move upwards lets go of the end: new content also puts it out of sight for a moment.
  let lastTop = 0;
  scroller.onscroll = () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
    if (atEnd || scroller.scrollTop < lastTop) stick(atEnd && record.page.following);
    lastTop = scroller.scrollTop;
  };
  const sizes = new ResizeObserver(() => stuck && toEnd());
  for (const id of ["#scroller", "#run", "#ending", "#questions"]) sizes.observe($(id));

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

  return async function reveal(n) {
    stick(false);
    record.page.around(n);
    await record.refresh();
    rowOf(n)?.scrollIntoView({ block: "center" });
    rowOf(n)?.focus({ preventScroll: true });
  };
}

function bandView({ label, colour, changed }) {
  return h("li", { class: "band", "data-colour": label ? colour : "" },
    h("h2", {}, h("span", {}, !label ? "No topic" : changed ? "Topic changed" : "Topic"), " ", h("bdi", {}, label)));
}

function cutView({ type, data }) {
  const text = type === "record.rewound" ? `Rewound to before message ${number(data.n)}`
    : `Compacted from ${number(data.tokens_before)} to ${number(data.tokens_after)} tokens, ${compactionReasons[data.reason] ?? data.reason}`;
  return h("li", { class: "cut note" }, text);
}
