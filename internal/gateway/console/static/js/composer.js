// The message box.
import { $ } from "./dom.js";
import { parse, randomID } from "./text.js";

export function showComposer(record) {
  const form = $("#composer");
  const { text, speaker, reply, tool_context: toolContext } = form.elements;
  const error = $(".error", form);
  // A message that is sent again after a failure has the same id, so it takes effect once.
  let failed;
  let sending = Promise.resolve();

  function compose() {
    const message = { text: text.value, role: speaker.value };
    if (reply.checked && !reply.disabled) message.reply = true;
    if (message.reply && toolContext.value.trim()) {
      try {
        message.tool_context = parse(toolContext.value);
      } catch {
        throw new Error('The tool context is not JSON. Write it like {"token":"abc"}.');
      }
    }
    const content = JSON.stringify(message);
    return { content, message, id: failed?.content === content ? failed.id : randomID(12) };
  }

  async function send(composed) {
    try {
      await record.send({ ...composed.message, id: composed.id });
      failed = undefined;
    } catch (failure) {
      failed = composed;
      error.textContent = failure.message;
      text.value = [composed.message.text, text.value].filter(Boolean).join("\n");
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (!text.value.trim()) return;
    try {
      const composed = compose();
      error.textContent = text.value = "";
      // One at a time, so that they arrive in the order of writing.
      sending = sending.then(() => send(composed));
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
  speaker.onchange = () => (reply.disabled = speaker.value !== "user");
  $("#show-tool-context").onclick = ({ target }) => {
    const open = $("#tool-context").hidden;
    $("#tool-context").hidden = !open;
    target.setAttribute("aria-expanded", open);
    if (open) toolContext.focus();
  };
}
