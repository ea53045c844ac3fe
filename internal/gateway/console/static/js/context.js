// The context that a model would get now, as a list or exactly as the gateway gives it.
import { $, arrange, h, keyed, press, setText } from "./dom.js";
import { clip, gist, number, speaker } from "./text.js";

// The list has the newest so many of a context that nothing limits, and the JSON so many characters.
const mostListed = 500;
const mostCharacters = 500_000;

export function showContext(record, reveal) {
  const [formats, json, copy] = [$("#formats"), $("#context-json"), $("#copy")];
  const views = keyed((m) => [m.n, m.kind, m.tool_call_id, m.text].join(" "), item);
  let exact = "";

  function item(message) {
    const parts = [
      h("span", { class: "n" }, message.n ? number(message.n) : ""),
      h("span", { class: "who" }, h("bdi", { class: "speaker" }, clip(speaker(message), 30)), message.kind && h("span", { class: "state", "data-state": message.kind }, message.kind)),
      h("span", { class: "cost" }, number(message.tokens)),
      h("span", { class: "text", dir: "auto" }, message.n ? clip(gist(message), 400) : gist(message)),
    ];
    return h("li", {}, message.n ? h("button", { onclick: () => reveal(message.n) }, parts) : h("div", {}, parts));
  }

  function render() {
    const { format } = record;
    const { echo, shown, format: given, error } = record.context ?? {};
    const listed = echo && !format ? echo.messages : [];
    const awaited = echo && format && format !== given;
    exact = echo && format && !awaited ? JSON.stringify(shown, null, 2) : "";
    arrange($("#context-list"), views(listed.slice(-mostListed)));
    setText(json, clip(exact, mostCharacters));
    copy.hidden = !exact || !record.connected || Boolean(record.error) || !navigator.clipboard;
    $("#context-note").className = error ? "error" : "note";
    setText($("#context-note"), error
      ?? (awaited ? "Waiting for the gateway."
        : !echo?.messages.length ? "The messages to send to a model will appear here."
        : listed.length > mostListed ? `The newest ${mostListed} of ${number(listed.length)} messages.`
        : exact.length > mostCharacters ? "This is the start of it. Copy takes the whole." : ""));
  }

  press(formats, record.format);
  for (const button of formats.children) {
    button.onclick = () => {
      press(formats, (record.format = button.value));
      render();
      record.refresh();
    };
  }
  copy.onclick = async () => {
    copy.textContent = await navigator.clipboard.writeText(exact).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  };
  record.on("change", render);
}
