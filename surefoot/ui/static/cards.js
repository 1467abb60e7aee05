// What waits for a person: an approval, a tool's question, and a call whose outcome is unknown.

import {parse} from "./api.js";
import {callText, language, t, visible} from "./words.js";

export function addCard(parent, title) {
  const card = add(parent, "section", "", {className: "card", tabIndex: -1, ariaLabel: title});
  add(card, "h3", title);
  return card;
}

// Resolves to the answer, once each of the pause's calls has been decided.
export async function askAbout(parent, pause) {
  if (!pause.calls) return askQuestion(parent, pause.question);
  return {decisions: await Promise.all(pause.calls.map(call => askApproval(parent, call)))};
}

function askQuestion(parent, question) {
  const card = addCard(parent, t("page.tool_asks"));
  add(card, "pre", visible(typeof question === "string" ? question : JSON.stringify(question, null, 2)));
  const reply = add(card, "input", "", {ariaLabel: t("page.your_answer")});
  const row = add(card, "div", "", {className: "row"});
  return new Promise(resolve => {
    const answer = value => { row.remove(); resolve(value); };
    add(row, "button", t("page.answer"), {className: "primary", onclick: () => answer(reply.value)});
    add(row, "button", t("page.yes"), {onclick: () => answer(true)});
    add(row, "button", t("page.no"), {onclick: () => answer(false)});
  });
}

function askApproval(parent, call) {
  const card = addCard(parent, t("page.run_tool", {tool: visible(call.tool)}));
  add(card, "p", call.why[language], {className: "quiet"});
  addArguments(card, call);
  const editor = add(card, "textarea", JSON.stringify(call.args, null, 2), {hidden: true, ariaLabel: t("page.arguments")});
  const reason = add(card, "input", "", {placeholder: t("page.why_reject"), ariaLabel: t("page.reason")});
  const problem = add(card, "p", "", {className: "doubtful", role: "alert"});
  const row = add(card, "div", "", {className: "row"});

  return new Promise(resolve => {
    const decide = decision => {
      reason.disabled = editor.disabled = true;
      row.replaceChildren(t("page.decided"));
      parent.querySelector(".card:has(button)")?.focus();
      resolve(decision);
    };
    const approve = () => {
      if (editor.hidden) return decide({type: "approve"});
      const args = objectIn(editor.value);
      problem.textContent = args ? "" : t("page.not_an_object");
      if (args) decide({type: "edit", edited_action: {name: call.tool, args}});
    };
    const yes = add(row, "button", t("page.approve"), {className: "primary", onclick: approve});
    add(row, "button", t("page.edit"), {onclick: event => {
      event.target.remove();
      yes.textContent = t("page.run_edited");
      editor.hidden = false;
      editor.focus();
    }});
    add(row, "button", t("page.reject"), {onclick: () => decide({type: "reject", message: reason.value.trim() || undefined})});
  });
}

function addArguments(card, call) {
  const list = add(card, "dl");
  for (const [name, value] of Object.entries(call.args)) {
    add(list, "dt", visible(name));
    const box = add(list, "dd");
    add(box, "pre", visible(JSON.stringify(value, null, 2)));
    for (const origin of call.origins.filter(each => each.argument.split(/[.[]/)[0] === name)) {
      const part = origin.argument === name ? "" : `${visible(origin.argument)}: `;
      const sum = origin.sum ? `${origin.sum}: ` : "";
      const className = ["user", "tool", "model"].includes(origin.origin) ? "quiet" : "doubtful";
      add(box, "p", part + sum + t(`origins.${origin.origin}`, origin), {className});
    }
  }
}

function objectIn(text) {
  try {
    const value = parse(text);
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

export function addUnknown(parent, call, settle) {
  const card = addCard(parent, t("page.took_effect"));
  add(card, "pre", callText(call));
  add(card, "p", call.result, {className: "quiet"});
  add(card, "p", t("page.check_service"));
  const row = add(card, "div", "", {className: "row"});
  add(row, "button", t("page.it_did"), {onclick: () => settle(true)});
  add(row, "button", t("page.it_did_not"), {onclick: () => settle(false)});
}
