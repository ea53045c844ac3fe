// Keeps the gateway's token for the life of the tab, and asks for it.
import { $ } from "./dom.js";

const key = "echo.token";
const dialog = $("#token");
const forget = $("#forget-token");
let asking;

export const token = () => sessionStorage.getItem(key);

/** Resolves once there is a token to try in place of the one that was refused. */
export function replaceToken(refused) {
  if (token() !== refused) return Promise.resolve();
  asking ??= new Promise((resolve) => {
    const form = $("form", dialog);
    $(".error", form).textContent = refused ? "The gateway refused that token." : "";
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(key, form.elements.token.value.trim());
      form.reset();
      asking = undefined;
      forget.hidden = false;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

// Nothing works without the token, so Escape does not dismiss the question.
dialog.onclose = () => asking && !dialog.open && dialog.showModal();

forget.hidden = !token();
forget.onclick = () => {
  sessionStorage.removeItem(key);
  location.reload();
};
