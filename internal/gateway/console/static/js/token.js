// Keeps the gateway's token for the life of the tab, and asks for it.
import { $ } from "./dom.js";

const key = "echo.token";
const dialog = $("#token");

/** It changes only with a reload, so nothing that was read or written under one token meets another. */
export const token = sessionStorage.getItem(key);

/** The tenant whose key the token is, or "". */
export const tenant = token?.match(/^echo_tk1_(.+)_/)?.[1] ?? "";

/** Never resolves: the answer reloads the page. */
export function askForToken() {
  $(".error", dialog).textContent = token ? "The gateway refused that token." : "";
  if (!dialog.open) dialog.showModal();
  return new Promise(() => {});
}

$("form", dialog).onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(key, $("input", dialog).value.trim());
  location.reload();
};

// Nothing works without the token, so Escape does not dismiss the question.
dialog.onclose = () => dialog.showModal();

$("#forget-token").hidden = !token;
$("#forget-token").onclick = () => {
  sessionStorage.clear(); // with the drafts
  location.reload();
};
