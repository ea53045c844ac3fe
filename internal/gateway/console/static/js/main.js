// Shows the record that the address names, as #/<record>, or as #/<record>/<position> at one of its messages.
import { showChart } from "./chart.js";
import { showComposer } from "./composer.js";
import { showContext } from "./context.js";
import { showConversation } from "./conversation.js";
import { showCompactions } from "./cuts.js";
import { $, press } from "./dom.js";
import { showHeading } from "./heading.js";
import { showQuestions } from "./questions.js";
import { OpenRecord } from "./record.js";
import { markRecord } from "./records.js";
import { showRun } from "./run.js";
import { showSavings } from "./savings.js";
import { showSearch } from "./search.js";
import { recordName } from "./text.js";
import { showOthersUnsent } from "./unsent.js";
import { showWelcome } from "./welcome.js";

let record;
let shown;

// A narrow screen shows one pane at a time.
function showPane(name) {
  document.body.dataset.pane = name;
  press($("#panes"), name);
}

function route() {
  const [, name = "", position] = location.hash.split("/");
  const id = recordName.test(name) ? name : "";
  shown?.abort();
  shown = new AbortController();
  record = id ? new OpenRecord(id, shown.signal) : undefined;
  $("main").replaceChildren($(id ? "#record" : "#welcome").content.cloneNode(true));
  $("#skip").hidden = $("#panes").hidden = !id;
  showPane(id ? "conversation" : "records");
  markRecord(record);
  showOthersUnsent(id, shown.signal);
  if (!record) {
    showWelcome(shown.signal);
    return;
  }
  const revealMessage = showConversation(record);
  const reveal = (n, words) => {
    showPane("conversation");
    revealMessage(n, words);
  };
  const parts = [showHeading, showSearch, showRun, showQuestions, showComposer, showContext, showChart, showSavings, showCompactions];
  for (const show of parts) show(record, reveal, showPane);
  const opened = record;
  record.refresh().then(() => opened === record && position > 0 && reveal(Number(position)));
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
// What a click has done may put another command under the pointer, such as the next question's choice
// or Unpin. So the second click of a double click does nothing there, and nor does a key that is held.
const commands = ".question button, .action, .retry, #send, #stop, #outbox button";
function once(event) {
  if ((event.detail > 1 || (event.repeat && event.key === "Enter")) && event.target.closest(commands)) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const type of ["click", "keydown"]) document.addEventListener(type, once, { capture: true });
window.onhashchange = route;
route();
