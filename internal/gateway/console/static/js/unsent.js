// The outbox on the page: the open record's messages at its end, and a notice of the others' troubles.
import { $, arrange, h, keyed, setText } from "./dom.js";
import { discard, unsent, watch } from "./outbox.js";
import { clip } from "./text.js";

const idOf = (entry) => entry.message.id;

/** edit(message) puts a message back into the box. */
export function showOutbox(record, edit) {
  const list = $("#outbox");
  const views = keyed(idOf, (entry) => entryView(entry, edit));
  function render() {
    const own = unsent().filter((entry) => entry.record === record.id && !record.page.positionOf(idOf(entry)));
    arrange(list, views(own).map((view) => view.update()));
  }
  record.on("change", render);
  watch((landed) => (landed?.record === record.id ? record.refresh() : render()), record.closed);
}

function entryView(entry, edit) {
  const { role, text } = entry.message;
  const [state, problem] = [h("span", { class: "state" }), h("p", { class: "error", role: "alert" })];
  const takeBack = () => {
    discard(entry);
    edit(entry.message);
  };
  const [editing, discarding] = [h("button", { class: "quiet edit", onclick: takeBack }, "Edit"), h("button", { class: "quiet", onclick: () => discard(entry) }, "Discard")];
  const element = h("li", { class: "card" },
    h("div", { class: "head" }, h("bdi", { class: "speaker" }, role), state, h("span", { class: "end" }, editing, discarding)),
    h("p", { class: "text", dir: "auto" }, clip(text, 1500)), problem);
  return {
    update() {
      setText(state, (state.dataset.state = entry.refused ? "refused" : "sending"));
      setText(problem, describe(entry));
      // One that is still being sent may have arrived, and an edit would then say it twice.
      editing.hidden = !entry.refused;
      discarding.hidden = !entry.problem;
      return element;
    },
  };
}

const describe = ({ problem, refused }) => (!problem ? "" : refused ? problem : `${problem} Trying again.`);

/** Tells of the first trouble in each record but the open one, until signal aborts. */
export function showOthersUnsent(open, signal) {
  const views = keyed((entry) => `${idOf(entry)} ${describe(entry)}`, (entry) =>
    h("p", { class: "error" }, "Not sent to ", h("a", { href: `#/${entry.record}` }, entry.record), ": “", h("bdi", {}, clip(entry.message.text, 60)), `”. ${describe(entry)}`));
  watch(() => {
    const troubled = unsent().filter((entry) => entry.problem && entry.record !== open);
    arrange($("#unsent"), views(troubled.filter((entry) => troubled.find((other) => other.record === entry.record) === entry)));
  }, signal);
}
