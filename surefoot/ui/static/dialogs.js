// What opens over the chat: a passage, a run's steps, the facts, the experience, and a score.

import * as api from "./api.js";
import {addMarkdown} from "./markdown.js";
import {language, t} from "./words.js";

const dialog = document.querySelector("dialog");
document.getElementById("close").onclick = () => dialog.close();

function open(title) {
  document.getElementById("dialog-title").textContent = title;
  const body = document.getElementById("dialog-body");
  body.replaceChildren();
  dialog.onkeydown = null;
  if (!dialog.open) dialog.showModal();
  return add(body, "div");
}

export function showPassage(source) {
  const text = add(open(`[${source.n}] ${source.place}`), "p", "", {className: "passage"});
  const start = source.text.indexOf(source.quote);
  if (start < 0) return text.append(source.text);
  text.append(source.text.slice(0, start));
  add(text, "mark", source.quote).scrollIntoView({block: "nearest"});
  text.append(source.text.slice(start + source.quote.length));
}

export async function showRun(id) {
  const run = await api.get(`runs/${id}`);
  const onKey = stepThrough(open(t("Step through")), run, language, t);
  dialog.onkeydown = onKey;
}

export async function showFacts() {
  const facts = await api.get("facts");
  const body = open(t("Facts"));
  if (!facts.length) add(body, "p", t("No facts are kept. Ask the agent to remember something, and approve it."));
  for (const fact of facts) {
    add(body, "p", `${fact.id}: ${fact.content}`);
    const row = add(body, "div", "", {className: "row quiet"});
    add(row, "span", t("Kept until {date}", {date: fact.expires_at.slice(0, 10)}));
    const forget = () => api.remove(`facts/${encodeURIComponent(fact.id)}`).then(showFacts);
    add(row, "button", t("Delete"), {className: "link", ariaLabel: `${t("Delete")}: ${fact.id}`, onclick: forget});
  }
  document.getElementById("close").focus();
}

export async function showExperience() {
  const documents = await api.get("experience");
  const body = open(t("Experience"));
  if (!documents.length) {
    add(body, "p", t("There is none yet. Score some conversations, run `surefoot runs export` and `surefoot distill`, and start with --experience DIR."));
  }
  for (const each of documents) {
    const box = add(body, "details", "", {open: documents.length === 1});
    add(box, "summary", each.name);
    addMarkdown(box, each.markdown);
  }
}

export function askScore(threadId) {
  const form = add(open(t("Score this conversation")), "form");
  const field = (label, about) => add(add(form, "label", t(label)), "input", "", {required: true, ...about});
  const score = field("Score, from 0 (failed) to 1 (succeeded)", {type: "number", min: 0, max: 1, step: "any", value: 1});
  const family = field("Kind of task, such as refunds", {value: localStorage.getItem("family") ?? ""});
  add(form, "button", t("Save"), {className: "primary"});
  form.onsubmit = async event => {
    event.preventDefault();
    await api.post(`${api.threadPath(threadId)}/score`, {score: Number(score.value), family: family.value});
    localStorage.setItem("family", family.value);
    add(open(t("Score this conversation")), "p", t("Saved. `surefoot runs export` now includes it."));
    document.getElementById("close").focus();
  };
  score.focus();
}
