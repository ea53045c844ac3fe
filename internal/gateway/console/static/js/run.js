// The agent at work: its text as it streams, the tools that it waits for, and its retries.
import { $, setText, showFailure } from "./dom.js";
import { failures } from "./ending.js";
import { clip } from "./text.js";

// After so many seconds with nothing from the model, the page says so.
const slow = 5;

export function showRun(record) {
  const [panel, text, activity, stop, error] = ["#run", "#draft", "#run [role=status]", "#stop", "#composer .error"].map((id) => $(id));
  // One attempt's {run, step, attempt, text, pieces, retry}. Then `stored` is the position of the
  // message that takes its place, or it is `dropped`.
  let draft;
  let heard = Date.now();
  const tools = new Map();

  function render() {
    const { run, elicitations = [], messages = 0 } = record.described ?? {};
    const shown = draft && !(draft.stored <= messages) ? draft : undefined;
    const working = Boolean(run) && !elicitations.length;
    if (!working) heard = Date.now();
    panel.hidden = !working && !shown?.text;
    panel.classList.toggle("dropped", Boolean(shown?.dropped));
    stop.hidden = !working;
    setText(text, shown?.text ?? "");
    setText(activity, shown?.dropped ? "This unfinished reply was not kept." : describe(shown));
  }

  function describe(shown) {
    if (tools.size) return `Calling ${[...tools.values()].join(", ")}`;
    // In steps, since a screen reader reads each change.
    const silence = slow * Math.floor((Date.now() - heard) / 1000 / slow);
    const retry = shown?.retry ? `${failures[shown.retry]?.[0] ?? "The model failed."} Trying again (attempt ${shown.attempt % 100}). ` : "";
    if (silence) return `${retry}Nothing from the model for ${silence} s`;
    return retry || (shown?.text ? "Writing" : "The agent is working");
  }

  record.on("delta", ({ run, step, attempt, text: piece, index = 0, retry }) => {
    const age = draft?.run === run ? step - draft.step || attempt - draft.attempt : 1;
    if (age < 0) return;
    if (age > 0) draft = { run, step, attempt, text: "", pieces: 0 };
    heard = Date.now();
    draft.retry = retry;
    if (!retry) {
      // What streamed before a reload, or while the connection was down, is not sent again.
      if (index > draft.pieces) draft.text += draft.text ? " […] " : "[…] ";
      draft.text += piece;
      draft.pieces = index + 1;
    }
    render();
  });

  record.on("event", ({ type, data }) => {
    if (/^(run|tool|elicitation)\./.test(type)) heard = Date.now();
    switch (type) {
      case "message.accepted":
        if (draft?.dropped) draft = undefined;
        if (data.role === "assistant" && draft && !draft.stored) {
          draft.stored = data.n;
          record.unfolded.add(data.id);
        }
        break;
      case "tool.started":
        tools.set(data.call, data.name);
        break;
      case "tool.finished":
        tools.delete(data.call);
        break;
      case "run.finished":
      case "run.failed":
        tools.clear();
        if (draft?.run === data.run && !draft.stored) draft.dropped = true;
        if (data.text) setText($("#announcer"), clip(data.text, 1000));
        break;
      case "run.started":
        if (draft?.dropped) draft = undefined;
        break;
      case "message.removed": // the draft and the last reply may quote it
      case "record.deleted":
      case "record.reset":
        draft = undefined;
        setText($("#announcer"), "");
        break;
    }
  });

  record.on("change", render);
  const ticking = setInterval(render, 1000);
  record.closed.addEventListener("abort", () => clearInterval(ticking));
  stop.onclick = () => record.send({ type: "cancel" }).catch((failure) => showFailure(error, failure));
}
