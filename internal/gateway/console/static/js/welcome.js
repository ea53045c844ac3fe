// The page without a record: what all of them have saved, and how to get more in.
import { $, h, setText } from "./dom.js";
import { watchOverview } from "./records.js";
import { showUsage } from "./savings.js";
import { count, randomID } from "./text.js";
import { token } from "./token.js";

export function showWelcome(closed) {
  const proxy = new URL("proxy", location.href).href;
  document.title = "Echo";
  setText($("#base-urls"), `OPENAI_BASE_URL=${proxy}/openai/v1\nANTHROPIC_BASE_URL=${proxy}/anthropic\nGOOGLE_GEMINI_BASE_URL=${proxy}/gemini`);
  $("#token-note").hidden = !token;
  $("#start").href = `#/chat-${randomID(3)}`;
  watchOverview(({ total, proxy: usage, tenant }) => {
    $("#overview").hidden = !total && !usage;
    setText($("#overview h1"), count(total, "record") + (tenant ? ` of ${tenant}` : ""));
    showUsage(usage, h("p", {}, "No request has come through the proxy yet. The tokens and costs of all will show here."));
  }, closed);
}
