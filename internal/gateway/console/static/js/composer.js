// The message box. Its draft belongs to the record.
import { $, setText } from "./dom.js";
import { post } from "./outbox.js";
import { load, save } from "./saved.js";
import { hasModel } from "./status.js";
import { parse } from "./text.js";
import { showOutbox } from "./unsent.js";

/** Returns what is typed as the tool context, if anything. It throws if that is not JSON. */
export function toolContext() {
  const { value } = $("#tool-context input");
  try {
    return value.trim() ? parse(value) : undefined;
  } catch {
    throw new Error('The tool context is not JSON. Write it like {"token":"abc"}.');
  }
}

export function showComposer(record) {
  const form = $("#composer");
  const { text, speaker, reply } = form.elements;
  const error = $(".error", form);
  const name = `draft.${record.id}`;
  const agent = () => record.described?.options.agent ?? "";
  let canReply = true;

  function keep() {
    reply.disabled = speaker.value !== "user" || !canReply;
    const draft = { text: text.value, role: speaker.value, quiet: canReply && !reply.checked, caret: [text.selectionStart, text.selectionEnd] };
    save(name, (draft.text || draft.quiet) && draft);
  }

  function restore({ text: typed, role, quiet = !reply.checked, caret = [typed.length, typed.length] }) {
    text.value = typed;
    speaker.value = role;
    reply.checked = !quiet;
    text.setSelectionRange(...caret);
    if (typed) text.focus({ preventScroll: true });
    keep();
  }

  async function askForModel() {
    const can = await hasModel(agent()).catch(() => canReply);
    if (can === canReply || record.closed.aborted) return;
    reply.checked = canReply = can;
    setText(reply.nextElementSibling, can ? "Agent replies" : "The agent has no model");
    keep();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (!text.value.trim()) return;
    try {
      const asks = reply.checked && !reply.disabled ? { agent: agent(), toolContext: toolContext() } : undefined;
      post(record.id, { text: text.value, role: speaker.value }, asks);
      error.textContent = text.value = "";
      keep();
      text.focus();
      $("#latest").click();
    } catch (failure) {
      error.textContent = failure.message;
    }
  };
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.oninput = text.onselectionchange = keep;
  $("#show-tool-context").onclick = ({ target }) => {
    const open = $("#tool-context").hidden;
    $("#tool-context").hidden = !open;
    target.setAttribute("aria-expanded", open);
    if (open) $("#tool-context input").focus();
  };

  const draft = load(name);
  if (draft) restore(draft);
  record.on("change", () => record.error || askForModel());
  showOutbox(record, (message) => restore({ ...message, text: [message.text, text.value].filter(Boolean).join("\n") }));
}
