// Shows the record that the address names, as #/<record>.
import { showChart } from "./chart.js";
import { showComposer } from "./composer.js";
import { showContext } from "./context.js";
import { showConversation } from "./conversation.js";
import { $, press } from "./dom.js";
import { showHeading } from "./heading.js";
import { showQuestions } from "./questions.js";
import { OpenRecord } from "./record.js";
import { markRecord } from "./records.js";
import { showRun } from "./run.js";
import { showSearch } from "./search.js";
import { randomID } from "./text.js";

let record;

// A narrow screen shows one pane at a time.
function showPane(name) {
  document.body.dataset.pane = name;
  press($("#panes"), name);
}

function route() {
  const id = location.hash.match(/^#\/((?:[\w-]{1,64}:)?[\w-]{1,128})$/)?.[1];
  record?.close();
  record = id && new OpenRecord(id);
  document.title = id ? `${id} · Echo` : "Echo";
  $("main").replaceChildren($(id ? "#record" : "#welcome").content.cloneNode(true));
  $("#skip").hidden = $("#panes").hidden = !id;
  showPane(id ? "conversation" : "records");
  markRecord(record);
  if (!id) {
    $("#start").href = `#/chat-${randomID(3)}`;
    return;
  }
  const revealMessage = showConversation(record);
  const reveal = (n) => {
    showPane("conversation");
    revealMessage(n);
  };
  for (const show of [showHeading, showSearch, showRun, showQuestions, showComposer, showContext, showChart]) show(record, reveal);
  record.refresh();
}

function focusOn(selector) {
  showPane("conversation");
  $(selector).focus();
}

for (const button of $("#panes").children) button.onclick = () => showPane(button.value);
$("#skip").onclick = () => focusOn("#composer textarea");
// The open record's own link changes no address.
$("#record-list").onclick = ({ target }) => target.closest("[aria-current]") && showPane("conversation");
document.onkeydown = (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !record || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  focusOn("#search input");
};
window.onhashchange = route;
route();
