// How a run ended, if not simply with its reply: in plain words, and with what to do next.
import { toolContext } from "./composer.js";
import { h, showFailure } from "./dom.js";

const paused = "Calls to that model pause for 15 s after this.";

/** By a failure's code: what happened, and the next step. */
export const failures = {
  unauthorized: ["The provider refused the key.", `Check the agent's api_key or its variable, and restart the agent-worker. ${paused}`],
  quota: ["The provider says that the credit or the quota is spent.", `Add to it, or wait until it renews. ${paused}`],
  unknown_model: ["The provider has no such model.", "Check the agent's model and base_url, and restart the agent-worker."],
  rate_limited: ["The provider is getting too many requests.", "Wait a moment, or lower the model's rate."],
  unavailable: ["The connection to the model broke, or its server failed.", "Check that the server is up."],
  timeout: ["The model did not answer in time.", "Check its server, or raise the model's timeout."],
  malformed: ["The model wrote nothing, or garbled a tool call.", "Another try often works."],
  bad_reply: ["The model's reply was of no use.", "Another try may work."],
  bad_request: ["The provider refused the request.", "If it is too long for the model, lower the record's max_tokens."],
  blocked: ["The provider's filter stopped the prompt or the reply.", "Write it in other words."],
  over_budget: ["The request does not fit the record's budget.", "Raise its max_tokens, or give the agent fewer tools."],
  no_model: ["The agent has no model.", "Set agents.<name>.model in the configuration, and restart the agent-worker."],
  unknown_agent: ["The record's agent is not configured.", "Add it under agents in the configuration, or set the record's agent to another."],
};
const unknownFailure = ["The agent failed.", "The agent-worker's log has the cause."];

/** By why a run stopped: what happened, and whether to offer another. */
const stops = {
  cancelled: ["No reply: the agent was stopped.", true],
  expired: ["The agent stopped, as its question was not answered in time.", true],
  superseded: ["The agent stopped, as a new message came in place of an answer."],
  max_steps: ["The agent stopped at its limit of steps. Write again to go on."],
  length: ["The reply was cut at the model's token limit."],
  off_topic: ["The agent does not answer off-topic messages."],
};

export function endingView(record, { id, n, status, stop, failure }) {
  const [words, retries] = failure ? [(failures[failure] ?? unknownFailure).join(" "), true] : (stops[stop] ?? [`The agent stopped (${stop}).`]);
  const cause = failure && record.causes.get(id);
  const error = h("p", { class: "error", role: "alert" });
  async function retry() {
    showFailure(error);
    try {
      await record.send({ type: "retry", message: id, tool_context: toolContext() });
    } catch (problem) {
      showFailure(error, problem);
    }
  }
  return h("li", { class: failure ? "ending failure" : "ending", "data-of": n },
    h("p", { role: failure ? "alert" : "status" }, words, " ",
      retries && status !== "rewound" && h("button", { class: "retry", "aria-label": `Retry message ${n}`, onclick: retry }, "Retry")),
    cause && h("details", {}, h("summary", {}, "Details"), h("p", { class: "text code" }, cause)), error);
}
