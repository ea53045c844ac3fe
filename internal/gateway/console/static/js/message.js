// One message of the conversation.
import { h, setText } from "./dom.js";
import { standing } from "./standing.js";
import { clip, count, number, plain, speaker } from "./text.js";

// More than this of a text is laid out only when the reader asks.
const long = 1500;

const actions = { pinned: "unpin", excluded: "restore", evicted: "restore", archived: "restore", included: "pin", pending: "pin" };

/** Returns {element, update(message)}. An update keeps the focus, and what the reader has opened. */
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
    error.textContent = "";
    await record.send({ type: action.value, message: id }).catch((failure) => (error.textContent = failure.message));
  }

  let shown;
  function update(message) {
    const now = standing(message, record);
    element.dataset.state = state.dataset.state = now.state;
    setText(state, now.state);
    setText(why, now.why);
    action.hidden = role === "system" || !actions[now.state];
    action.value = actions[now.state] ?? "";
    setText(action, action.value);
    action.setAttribute("aria-label", `${action.value} message ${n}`);
    const stub = now.state === "archived" && message.stub;
    if (shown?.stub !== stub || shown.text !== message.text) {
      shown = { stub, text: message.text };
      body.replaceChildren(...content(message, stub));
    }
  }
  return { element, update };
}

function content(message, stub) {
  const parts = [];
  if (stub) {
    const [, description = stub, mark = ""] = stub.match(/^(.*) (\(Archived \w+\))$/s) ?? [];
    parts.push(h("p", { class: "text stub", dir: "auto" }, description, " ", h("span", { class: "mark" }, mark)),
      h("details", { class: "original" }, h("summary", {}, "Original"), text(message.text, message.role)));
  } else if (message.text) {
    parts.push(text(message.text, message.role));
  } else if (!message.tool_calls) {
    parts.push(h("p", { class: "note" }, message.format ? `No text. Its ${message.format} content is in the context of that format.` : "No text."));
  }
  for (const call of message.tool_calls ?? []) {
    parts.push(h("details", { class: "call" },
      h("summary", {}, h("b", {}, call.name), " ", clip(plain(call.arguments), 200)),
      text(typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {}, null, 2), "tool")));
  }
  return parts;
}

function text(whole, role) {
  const limit = role === "tool" ? long / 5 : long;
  const element = h("p", { class: role === "tool" ? "text code" : "text", dir: "auto", tabindex: whole.length > limit && -1 }, clip(whole, limit));
  const showAll = () => {
    element.textContent = whole;
    element.focus({ preventScroll: true });
  };
  if (whole.length > limit) element.append(" ", h("button", { class: "link", onclick: showAll }, `Show all ${number(whole.length)} characters`));
  return element;
}
