import { setToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { notice } from "../parts/blocks.js";
import { field, form, input } from "../parts/forms.js";

/** @param {boolean} refused whether a token was tried */
export function signIn(refused) {
  const token = input("token", { type: "password", required: true, pattern: " *[!-~]+ *" });
  const send = () => {
    setToken(token.value.trim());
    refresh();
  };
  const why = "This sidecar needs the operator's token. It is kept until this tab is closed.";
  return h(
    "div",
    "card padded stack sign-in",
    h("h1", { tabindex: -1 }, "Sign in"),
    h("p", "muted", why),
    form(send, field("Operator's token", token), h("button", "primary", "Sign in")),
    refused && notice("bad", "That is not an operator's token."),
  );
}
