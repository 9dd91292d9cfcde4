import { call, needsToken, setToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { field, form, input } from "../parts/forms.js";
import { icon } from "../parts/icons.js";

/** @import { Params } from "../lib/route.js" */

export function signIn() {
  const token = input("token", { type: "password", required: true, pattern: " *[!-~]+ *" });
  return h(
    "div",
    "card padded sign-in",
    h("span", "round-icon accent", icon("lock")),
    h("h1", { tabindex: -1 }, "Sign in"),
    h(
      "p",
      "muted",
      "This sidecar needs the operator's token. It is kept until this tab is closed.",
    ),
    form(send, field("Operator's token", token), h("button", "primary", "Sign in")),
  );
}

/** @param {Params} values */
async function send({ token = "" }) {
  setToken(token.trim());
  try {
    await call("OperatorService/ListToolsets", {});
  } catch (error) {
    setToken(null);
    throw needsToken(error) ? new Error("that is not an operator's token") : error;
  }
  refresh();
}
