// The open thread, and the box to type in.

import * as api from "./api.js";
import {addFiles, askInstead, dropFiles, sendDraft, setDraft} from "./asking.js";
import {Waiting} from "./cards.js";
import {askScore} from "./dialogs.js";
import {Exchange} from "./exchange.js";
import {exchangesOf} from "./live.js";
import {html, state} from "./state.js";
import {isRunning} from "./threads.js";
import {said, t} from "./words.js";

const TOOLS_WITH_EXAMPLES = ["calculator", "get_weather", "remember"];

// Files that are dropped or pasted. Text is left to the browser: a copy from Excel brings a picture of itself too.
function takeFiles(event) {
  const given = event.dataTransfer ?? event.clipboardData;
  if (!given.files.length || (event.clipboardData && given.getData("text/plain"))) return;
  event.preventDefault();
  addFiles([...given.files]);
}

const views = new WeakMap(); // Preact skips a view that is the very same as before

function viewOf(exchange) {
  const {edition} = state;
  if (views.get(exchange)?.edition !== edition) views.set(exchange, {edition, view: html`<${Exchange} exchange=${exchange} />`});
  return views.get(exchange).view;
}

export function Chat() {
  const {thread} = state, exchanges = exchangesOf(state);
  const isQuiet = !isRunning() && !thread.isLoading;
  return html`<main onDragOver=${event => event.dataTransfer.types.includes("Files") && event.preventDefault()} onDrop=${takeFiles}>
    <div id="log" key=${thread.id} tabindex="0" role="group" aria-label=${t("page.conversation")}>
      ${exchanges.map(viewOf)}
      ${isQuiet && !exchanges.length && html`<${Welcome} />`}
      ${isQuiet && html`<${Waiting} />`}
      ${isQuiet && exchanges.length > 0 && !thread.pauses.length && html`
        <button class="link quiet" onClick=${askScore}>${t("page.score")}</button>`}
    </div>
    <${Problem} />
    <${Box} />
    <p id="status" class="unseen" role="status">${state.status}</p>
  </main>`;
}

export function Problem() {
  const text = state.isUnreachable ? t("page.unreachable") : said(state.problem);
  return html`<div id="problem" role="alert" hidden=${!text}>${text}</div>`;
}

function Welcome() {
  const examples = TOOLS_WITH_EXAMPLES.filter(each => state.about.tools.includes(each)).map(tool => t(`page.example.${tool}`));
  return html`<div class="welcome">
    <h2>${t("page.ask")}</h2>
    <p class="quiet">${t("page.welcome")}</p>
    ${examples.map(example => html`<button onClick=${() => askInstead(example)}>${example}</button>`)}
  </div>`;
}

function submit(event) {
  event.preventDefault();
  sendDraft();
}

function onKeyDown(event) {
  const isChoosingCharacters = event.isComposing || event.keyCode === 229; // Enter then belongs to the input method
  if (event.key === "Enter" && !event.shiftKey && !isChoosingCharacters) submit(event);
}

function chosen({target}) {
  addFiles([...target.files]);
  target.value = "";
}

// Send keeps its place during a run, so that a click that was meant for it cannot land on Stop.
function Box() {
  const {id, isLoading} = state.thread, draft = state.drafts[id] ?? "", files = state.files[id] ?? [];
  const label = t(isRunning() ? "page.speak_to_it" : "page.ask");
  return html`<form id="ask" onSubmit=${submit}>
    ${files.length > 0 && html`<div class="row files">${files.map(file => html`
      <button type="button" aria-label="${t("page.remove")}: ${file.name}" onClick=${() => dropFiles([file])}>${file.name} ×</button>`)}
    </div>`}
    <input id="file" type="file" multiple hidden onChange=${chosen} />
    <button type="button" title=${t("page.attach")} aria-label=${t("page.attach")} onClick=${() => document.getElementById("file").click()}>+</button>
    <textarea id="question" rows="2" placeholder=${label} aria-label=${label} value=${draft}
      onInput=${event => setDraft(event.target.value)} onKeyDown=${onKeyDown} onPaste=${takeFiles} />
    <button id="stop" type="button" hidden=${!isRunning()} onClick=${() => api.post(`${api.threadPath(id)}/stop`)}>${t("page.stop")}</button>
    <button id="send" class="primary ${isRunning() && !draft.trim() ? "away" : ""}" disabled=${state.isSending || isLoading}>${t("page.send")}</button>
  </form>`;
}
