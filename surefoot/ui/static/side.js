// The list of threads, and the menu under it.

import {newId} from "./api.js";
import {askName, showExperience, showFacts} from "./dialogs.js";
import {showRuns} from "./runs.js";
import {change, html, state} from "./state.js";
import {listThreads, open, remove} from "./threads.js";
import {signOut} from "./user.js";
import {t} from "./words.js";

let searching;

function search(event) {
  change({search: event.target.value});
  clearTimeout(searching);
  searching = setTimeout(listThreads, 250);
}

async function startNew() {
  await open(newId());
  document.getElementById("question").focus();
}

export function Side() {
  const {threads, about} = state;
  return html`<nav id="side" aria-label=${t("page.threads")}>
    <button id="new" onClick=${startNew}>${t("page.new_thread")}</button>
    <input type="search" placeholder=${t("page.search")} aria-label=${t("page.search")} value=${state.search} onInput=${search} />
    <ul id="threads">
      ${threads.map(thread => html`<${Row} key=${thread.id} thread=${thread} />`)}
      ${!threads.length && html`<li class="quiet">${t(state.search ? "page.none_found" : "page.no_threads")}</li>`}
    </ul>
    <button class="plain" onClick=${showRuns}>${t("page.runs")}</button>
    <button class="plain" onClick=${showFacts}>${t("page.facts")}</button>
    <button class="plain" onClick=${showExperience}>${t("page.experience")}</button>
    <a href="docs" target="_blank">${t("page.api")}</a>
    <div class="user">
      <span id="user" class="quiet">${about.user === "default" ? t("page.this_computer") : about.user}</span>
      <button class="link" onClick=${signOut}>${t("page.sign_out")}</button>
    </div>
  </nav>`;
}

function Row({thread}) {
  const title = thread.title || t("page.new_thread");
  const marks = {waiting: "page.waits_for_you", running: "stepper.word.running", unfinished: "stepper.word.unfinished"};
  const mark = thread.unknown ? "page.needs_a_check" : marks[thread.status];
  return html`<li>
    <button class="plain" title=${title} aria-current=${thread.id === state.thread?.id ? "true" : null} onClick=${() => open(thread.id)}>
      ${title}${mark && html`<b class="mark">${t(mark)}</b>`}
    </button>
    <button class="plain" aria-label="${t("page.rename")}: ${title}" onClick=${() => askName(thread)}>✎</button>
    <button class="plain" aria-label="${t("page.delete")}: ${title}" onClick=${() => remove(thread.id)}>×</button>
  </li>`;
}
