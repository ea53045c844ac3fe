// The agent's open questions, each as a form.
import { components, unknown } from "./components.js";
import { $, arrange, h, keyed, setText, showFailure } from "./dom.js";
import { plain } from "./text.js";

export function showQuestions(record) {
  const panel = $("#questions");
  const box = $("#composer textarea");
  const views = keyed((question) => question.id, (question) => questionView(record, question));
  let hadFocus = false;

  // The focus is never taken from where the reader may be typing. From one question it goes to the
  // next, and back to the box when the run ends.
  record.on("change", () => {
    const first = panel.firstElementChild;
    hadFocus ||= panel.contains(document.activeElement);
    arrange(panel, views(record.described?.elicitations ?? []));
    const next = panel.firstElementChild;
    const nowhere = document.activeElement === document.body;
    if (next && next !== first) {
      setText($("#announcer"), next.ariaLabel);
      // The form takes it, not its first choice, which a stray Enter would then give as the answer.
      if (nowhere) ($(".otp", next) ?? next).focus({ preventScroll: true });
    } else if (!record.described?.run) {
      if (hadFocus && nowhere) box.focus({ preventScroll: true });
      hadFocus = false;
    }
  });
}

function questionView(record, question) {
  const { controls, value, submit, blame = (problem) => problem } = (Object.hasOwn(components, question.component) ? components[question.component] : unknown)(question);
  const error = h("p", { class: "error", role: "alert" });
  const title = plain(question.input.text ?? "The agent has a question.");
  const expires = new Date(question.expires_at).toLocaleTimeString([], { timeStyle: "short" });
  const form = h("form", { class: "question", "data-component": question.component, "aria-label": title, tabindex: -1, onsubmit },
    h("h2", { class: "text", dir: "auto" }, title),
    controls, error,
    h("div", { class: "options" },
      submit && h("button", { class: "primary" }, submit),
      h("button", { type: "button", class: "quiet decline", onclick: () => answer("decline") }, "Decline"),
      h("button", { type: "button", class: "quiet dismiss", onclick: () => answer("cancel") }, "Dismiss"),
      h("span", { class: "note" }, question.secret ? "Secret: only tools see it. " : "", `Open until ${expires}`)));

  function onsubmit(event) {
    event.preventDefault();
    answer("accept", () => value?.(event.submitter));
  }

  async function answer(action, read = () => undefined) {
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    showFailure(error);
    blame("");
    try {
      await record.send({ type: "answer", elicitation: question.id, action, value: read() });
    } catch (failure) {
      const problem = failure.code === "invalid_answer" ? blame(failure.message.replace(/^question \S+ stays open: /, "")) : failure.message;
      showFailure(error, { ...failure, message: problem });
      form.ariaBusy = null;
    }
  }
  return form;
}
