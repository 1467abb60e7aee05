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
  const onKey = stepThrough(open(t("page.step_through")), run, language, t);
  dialog.onkeydown = onKey;
}

export async function showFacts() {
  const facts = await api.get("facts");
  const body = open(t("page.facts"));
  if (!facts.length) add(body, "p", t("page.no_facts"));
  for (const fact of facts) {
    add(body, "p", `${fact.id}: ${fact.content}`);
    const row = add(body, "div", "", {className: "row quiet"});
    add(row, "span", t("page.kept_until", {date: fact.expires_at.slice(0, 10)}));
    const forget = () => api.remove(`facts/${encodeURIComponent(fact.id)}`).then(showFacts);
    add(row, "button", t("page.delete"), {className: "link", ariaLabel: `${t("page.delete")}: ${fact.id}`, onclick: forget});
  }
  document.getElementById("close").focus();
}

export async function showExperience() {
  const documents = await api.get("experience");
  const body = open(t("page.experience"));
  if (!documents.length) {
    add(body, "p", t("page.no_experience"));
  }
  for (const each of documents) {
    const box = add(body, "details", "", {open: documents.length === 1});
    add(box, "summary", each.name);
    addMarkdown(box, each.markdown);
  }
}

export function askScore(threadId, isKept) {
  const form = add(open(t("page.score")), "form");
  const field = (label, about) => add(add(form, "label", label), "input", "", {required: true, ...about});
  const score = field(t("page.score_field"), {type: "number", min: 0, max: 1, step: "any", value: 1});
  const family = field(t("page.family_field"), {value: localStorage.getItem("family") ?? ""});
  add(form, "button", t("page.save"), {className: "primary"});
  form.onsubmit = async event => {
    event.preventDefault();
    await api.post(`${api.threadPath(threadId)}/score`, {score: Number(score.value), family: family.value});
    localStorage.setItem("family", family.value);
    add(open(t("page.score")), "p", isKept ? t("page.score_saved") : t("page.score_not_kept"));
    document.getElementById("close").focus();
  };
  score.focus();
}
