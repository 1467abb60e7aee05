// What opens over the chat: a passage, a run's steps, the facts, the experience, a score and a thread's name.

import * as api from "./api.js";
import {Markdown} from "./markdown.js";
import {change, doAllNow, doSoon, html, state, takeBack} from "./state.js";
import {act} from "./threads.js";
import {t} from "./words.js";

export const show = (title, Body, data = {}) => change({dialog: {title, Body, ...data}, isMenuOpen: false});
export const changeDialog = changes => state.dialog && change({dialog: {...state.dialog, ...changes}});
const shownModally = element => element?.open === false && element.showModal();

function closed() {
  change({dialog: null});
  doAllNow();
}

export function Dialog() {
  const {title, Body, problem, onKey, ...data} = state.dialog;
  return html`<dialog ref=${shownModally} aria-labelledby="dialog-title" onClose=${closed} onKeyDown=${onKey}>
    <div class="bar">
      <h2 id="dialog-title">${title}</h2>
      <button id="close" onClick=${event => event.target.closest("dialog").close()}>${t("page.close")}</button>
    </div>
    <${Body} ...${data} />
    <p class="doubtful" role="alert">${problem}</p>
  </dialog>`;
}

const inView = element => queueMicrotask(() => element?.scrollIntoView({block: "nearest"}));

export const showPassage = ({n, place, text, quote}) => show(`[${n}] ${place}`, () => {
  const start = text.indexOf(quote);
  if (start < 0) return html`<p class="passage">${text}</p>`;
  return html`<p class="passage">${text.slice(0, start)}<mark ref=${inView}>${quote}</mark>${text.slice(start + quote.length)}</p>`;
});

// The stepper draws itself, as a run's own page has no Preact.
export async function showRun(id) {
  const run = await api.get(`runs/${id}`);
  const mount = root => root && changeDialog({onKey: stepThrough(root, run, state.language, t)});
  show(t("page.step_through"), () => html`<div ref=${mount} />`);
}

export const showFacts = async () => show(t("page.facts"), Facts, {facts: await api.get("facts")});

function Facts({facts}) {
  if (facts.every(fact => fact.isGone)) return html`<p>${t("page.no_facts")}</p>`;
  return facts.map(fact => {
    const key = `fact ${fact.id}`, due = state.soon[key];
    const forget = () => doSoon(key, async () => {
      await api.remove(`facts/${encodeURIComponent(fact.id)}`);
      fact.isGone = true; // its row keeps its place, so no other slides under the pointer
    });
    const label = t(due ? "page.take_back" : "page.delete");
    return html`<p key=${key}><${due || fact.isGone ? "del" : "span"}>${fact.id}: ${fact.content}<//></p>
      <div class="row quiet">
        <span>${t("page.kept_until", {date: fact.expires_at.slice(0, 10)})}</span>
        <button class="link" aria-label="${label}: ${fact.id}" disabled=${fact.isGone}
          onClick=${due ? () => takeBack(key) : forget}>${label}</button>
      </div>`;
  });
}

export async function showExperience() {
  const documents = await api.get("experience");
  show(t("page.experience"), () => !documents.length ? html`<p>${t("page.no_experience")}</p>` : documents.map(each => html`
    <details open=${documents.length === 1}><summary>${each.name}</summary><${Markdown} text=${each.markdown} /></details>`));
}

// What the server refuses is said in the form, which stays as it was typed.
function Fields({fields, values, save, isSaved, saved}) {
  if (isSaved) return html`<p role="status">${saved}</p>`;
  const submit = async event => {
    event.preventDefault();
    const form = event.target;
    try {
      await save(values);
    } catch (error) {
      return changeDialog({problem: error.status ? error.message : t("page.unreachable")});
    }
    if (saved) changeDialog({isSaved: true, problem: ""});
    else form.closest("dialog")?.close();
  };
  return html`<form onSubmit=${submit}>
    ${Object.entries(fields).map(([name, {label, ...about}], index) => html`<label>${label}
      <input ...${about} autofocus=${index === 0} value=${values[name]}
        onInput=${event => changeDialog({values: {...values, [name]: event.target.value}})} />
    </label>`)}
    <button class="primary">${t("page.save")}</button>
  </form>`;
}

export function askScore() {
  const {saves, exports} = state.about;
  show(t("page.score"), Fields, {
    fields: {
      score: {label: t("page.score_field"), type: "number", min: 0, max: 1, step: "any", required: true},
      family: {label: t("page.family_field")},
    },
    values: state.thread.score ?? {score: 1, family: sessionStorage.getItem("family") ?? ""},
    saved: t(!saves ? "page.score_not_kept" : exports ? "page.score_exported" : "page.score_saved"),
    async save({score, family}) {
      await act("score", {score: Number(score), family: family || null});
      sessionStorage.setItem("family", family ?? "");
    },
  });
}

export const askName = thread => show(t("page.rename"), Fields, {
  fields: {title: {label: t("page.name"), maxlength: 200}},
  values: {title: thread.title},
  save: values => act("title", values, thread.id),
});
