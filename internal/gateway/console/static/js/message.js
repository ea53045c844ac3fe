// One message of the conversation.
import { h, setText, showFailure } from "./dom.js";
import { marked, placeOf } from "./marks.js";
import { sourceLink } from "./source.js";
import { standing } from "./standing.js";
import { clip, count, number, plain, speaker } from "./text.js";

// More than this of a text is laid out only when the reader asks.
const long = 1500;

const actions = { pinned: "unpin", excluded: "restore", evicted: "restore", archived: "restore", included: "pin", pending: "pin" };

/** Returns {element, update(message, words)}, where words are a search's, to mark. An update keeps the focus, and what the reader has opened. */
export function messageView(record, { id, n, role = "user", time, tokens, ...rest }) {
  const state = h("span", { class: "state" });
  const why = h("span", { class: "why" });
  const error = h("p", { class: "error", role: "alert" });
  const body = h("div", { class: "body" });
  const action = h("button", { class: "quiet action", onclick: act });
  const name = speaker({ role, ...rest });
  const element = h("li", { class: "message", "data-n": n, "data-role": role, tabindex: -1 },
    h("span", { class: "n", title: time && new Date(time).toLocaleString() }, number(n)),
    h("div", { class: "card" },
      h("div", { class: "head" },
        h("bdi", { class: "speaker", title: role }, clip(name, 60)),
        role === "tool" && h("span", { class: rest.is_error ? "failed" : "note" }, rest.is_error ? "failed" : "result"),
        state, why,
        h("span", { class: "end" }, h("span", { class: "cost" }, count(tokens, "token")), action)),
      body, error));

  async function act() {
    showFailure(error);
    await record.send({ type: action.value, message: id }).catch((failure) => showFailure(error, failure));
  }

  let shown;
  function update(message, words) {
    const now = standing(message, record);
    element.dataset.state = state.dataset.state = now.state;
    setText(state, now.state);
    setText(why, now.why);
    action.hidden = role === "system" || !actions[now.state];
    action.value = actions[now.state] ?? "";
    setText(action, action.value);
    action.setAttribute("aria-label", `${action.value} message ${n}`);
    const stub = now.state === "archived" && message.stub;
    const wanted = JSON.stringify([stub, message.text, message.tool_calls, message.memories, words]);
    if (shown !== wanted) body.replaceChildren(...content(message, stub, words, record.unfolded.has(id)));
    shown = wanted;
  }
  return { element, update };
}

function content(message, stub, words, unfolded) {
  const has = (whole) => placeOf(whole, words) >= 0;
  const show = (whole, role) => text(whole, role, words, unfolded || has(whole));
  const parts = message.memories ? [memories(message.memories)] : [];
  if (stub) {
    const [, description = stub, mark = ""] = stub.match(/^(.*) (\(Archived \w+\))$/s) ?? [];
    parts.push(h("p", { class: "text stub", dir: "auto" }, description, " ", h("span", { class: "mark" }, mark)),
      h("details", { class: "original", open: unfolded || has(message.text) }, h("summary", {}, "Original"), show(message.text, message.role)));
  } else if (message.text) {
    parts.push(show(message.text, message.role));
  } else if (!message.tool_calls) {
    parts.push(h("p", { class: "note" }, message.format ? `No text. Its ${message.format} content is in the context of that format.` : "No text."));
  }
  for (const call of message.tool_calls ?? []) {
    const whole = typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {}, null, 2);
    parts.push(h("details", { class: "call", open: has(whole) },
      h("summary", {}, h("b", {}, call.name), " ", clip(plain(call.arguments), 200)), show(whole, "tool")));
  }
  return parts;
}

function memories(finds) {
  return h("details", { class: "memories" },
    h("summary", {}, `The model was shown ${finds.length === 1 ? "a memory" : `${finds.length} memories`}`),
    finds.map((find) => h("blockquote", {}, h("p", { class: "text", dir: "auto" }, find.text), sourceLink(find))));
}

function text(whole, role, words, unfolded) {
  const limit = role === "tool" ? long / 5 : long;
  const folds = whole.length > limit && !unfolded;
  const element = h("p", { class: role === "tool" ? "text code" : "text", dir: "auto", tabindex: folds && -1 }, folds ? clip(whole, limit) : marked(whole, words));
  const showAll = () => {
    element.textContent = whole;
    element.focus({ preventScroll: true });
  };
  if (folds) element.append(" ", h("button", { class: "link", onclick: showAll }, `Show all ${number(whole.length)} characters`));
  return element;
}
