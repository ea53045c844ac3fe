// The agent at work: its text as it streams, the tools that it waits for, and how it ended.
import { $, setText } from "./dom.js";
import { clip } from "./text.js";

const endings = {
  max_steps: "The agent stopped at its limit of steps.",
  length: "The reply was cut at the model's token limit.",
  cancelled: "The reply was stopped.",
  expired: "The agent's question expired.",
  off_topic: "The agent does not answer off-topic messages.",
};

export function showRun(record) {
  const [panel, text, activity, ending] = ["#run", "#draft", "#run [role=status]", "#ending"].map((id) => $(id));
  // The draft of one step. `stored` is the position of the message that takes its place.
  let draft;
  const tools = new Map();

  function render() {
    const { run, elicitations = [], messages = 0 } = record.described ?? {};
    const streaming = draft && !draft.dropped && !(draft.stored <= messages);
    panel.hidden = !streaming && (!run || elicitations.length > 0);
    setText(text, streaming ? draft.text : "");
    setText(activity, tools.size ? `Calling ${[...tools.values()].join(", ")}` : streaming ? "Writing" : "The agent is working");
  }

  function end(note, failed = false) {
    tools.clear();
    if (draft && !draft.stored) draft.dropped = true;
    ending.className = failed ? "error" : "note";
    setText(ending, note);
  }

  record.on("delta", (delta) => {
    const age = draft?.run === delta.run ? delta.step - draft.step || delta.attempt - draft.attempt : 1;
    if (age > 0) draft = { ...delta };
    else if (age === 0) draft.text += delta.text;
    render();
  });

  record.on("event", ({ type, data }) => {
    switch (type) {
      case "message.accepted":
        if (data.role === "assistant" && draft) draft.stored ??= data.n;
        if (data.role === "user") setText(ending, "");
        break;
      case "tool.started":
        tools.set(data.call, data.name);
        break;
      case "tool.finished":
        tools.delete(data.call);
        break;
      case "run.finished":
        end(endings[data.stop] ?? "");
        setText($("#announcer"), clip(data.text, 1000));
        break;
      case "run.failed":
        end(`The agent could not reply: ${data.error}`, true);
        break;
      case "record.deleted":
      case "record.reset":
        draft = undefined;
        end("");
        break;
    }
  });

  record.on("change", () => {
    // What streams while the connection is down is not sent again.
    if (draft && !record.connected && !draft.text.endsWith(" … ")) draft.text += " … ";
    render();
  });
  $("#stop").onclick = () => record.send({ type: "cancel" }).catch((error) => end(error.message, true));
}
