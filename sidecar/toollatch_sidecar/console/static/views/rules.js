// A toolset's rules, in words and as a diagram.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { counted, duration } from "../lib/words.js";
import { badge, card, heading, itemBody } from "../parts/blocks.js";
import { diagram } from "../parts/diagram.js";
import { dryRun } from "../parts/dry_run.js";
import { refusalList } from "../parts/refusals.js";

/** @import { Place } from "../lib/route.js" */

/** @param {Place} place */
export async function rules(place) {
  const { toolset, params } = place;
  const all = await call("OperatorService/Explain", { toolset });
  const shadow = all.mode === "MODE_SHADOW";
  const focus = all.tools.find(({ name }) => name === params.tool);
  const listed = focus
    ? [focus, ...all.tools.filter(({ name }) => focus.groups.includes(name))]
    : all.tools.toSorted((one, other) => Number(!one.rules.length) - Number(!other.rules.length));
  const groups = all.tools.filter((tool) => tool.group).length;
  const facts = [
    counted(all.tools.length - groups, "tool"),
    groups > 0 && counted(groups, "group"),
    `unlisted tools are ${all.unlisted === "UNLISTED_ALLOW" ? "allowed" : "refused"}`,
    `lease ${duration(all.lease)}`,
    `revision ${all.revision}`,
  ];
  const whole = href(toolset, "rules", { conversation: params.conversation });
  return [
    heading(
      "Rules",
      facts.filter(Boolean).join(" · "),
      shadow ? badge("Shadow mode", "doubt") : badge("Enforced", "good"),
    ),
    h(
      "div",
      "columns with-aside",
      h(
        "div",
        "stack",
        shadow &&
          card(
            "What would have been refused",
            null,
            await refusalList(toolset, { tool: focus?.name }, 10),
          ),
        card(
          focus ? `What bears on ${focus.name}` : "How the tools depend on one another",
          focus && h("a", { href: whole }, "Show all tools"),
          diagram(toolset, all, focus),
        ),
        card(
          "In words",
          null,
          h(
            "ul",
            "items",
            listed.map((tool) => inWords(place, tool)),
          ),
        ),
      ),
      dryRun(place, all),
    ),
  ];
}

/**
 * @param {Place} place
 * @param {Tool} tool
 */
function inWords({ toolset, params: { conversation } }, { name, rules, groups, group, event }) {
  /** @param {string} tool */
  const link = (tool) =>
    h("a", { class: "id", href: href(toolset, "rules", { tool, conversation }) }, tool);
  return h(
    "li",
    {},
    itemBody(
      [
        h("strong", {}, link(name)),
        group && badge("Group", "accent"),
        event && badge("Event"),
        rules.length + groups.length === 0 && h("span", "muted", "Always allowed"),
      ],
      rules.length > 0 &&
        h(
          "ul",
          "phrases",
          rules.map((rule) => h("li", {}, phrase(rule))),
        ),
      groups.length > 0 &&
        h(
          "ul",
          "chips",
          h("li", "muted small", "Under the rules of"),
          groups.map((one) => h("li", {}, link(one))),
        ),
    ),
  );
}

/**
 * Sets an expression apart from the words before it.
 * @param {string} text
 */
function phrase(text) {
  const [, words, expression] =
    /^(only if |(?:fails |needs approval )?when )(.*)/s.exec(text) ?? [];
  return words ? [words, h("code", {}, expression)] : text;
}
