// The user's saved runs, with the filters of `surefoot runs list`.

import * as api from "./api.js";
import {changeDialog, show, showRun} from "./dialogs.js";
import {change, html, state} from "./state.js";
import {open} from "./threads.js";
import {said, t} from "./words.js";

const PAGE = 50, MOST = 1000;
const CHOICES = {
  status: ["completed", "stopped", "waiting"],
  outcome: ["ok", "error", "rejected", "skipped", "unknown", "undone", "undo_failed"],
};
const SCORE = {type: "number", min: 0, max: 1, step: "any"};
const FIELDS = {
  text: {type: "search"}, status: {}, stop_reason: {}, tool: {}, outcome: {}, min_score: SCORE, max_score: SCORE,
  since: {type: "date"}, until: {type: "date"},
};
let searching, latest;

export async function showRuns() {
  const filters = {limit: PAGE};
  show(t("page.runs"), Runs, {filters, found: await find(filters)});
}

// A day starts and ends in the reader's time zone, which the server does not know.
function find({since, until, ...others}) {
  const moment = (day, time) => day && new Date(`${day}T${time}`).toJSON();
  const all = {...others, since: moment(since, "00:00"), until: moment(until, "23:59:59.999")};
  return api.get(`runs?${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`);
}

function filterBy(changes) {
  const filters = latest = {...state.dialog.filters, limit: PAGE, ...changes};
  const ifCurrent = result => filters === latest && state.dialog?.Body === Runs && changeDialog(result);
  changeDialog({filters});
  clearTimeout(searching);
  searching = setTimeout(() => find(filters).then(
    found => ifCurrent({found, problem: ""}),
    error => ifCurrent({problem: error.status ? error.message : t("page.unreachable")}),
  ), 200);
}

function Field({name, value = ""}) {
  const onInput = event => filterBy({[name]: event.target.value});
  return html`<label>${t(`page.filter.${name}`)}${CHOICES[name] ? html`
    <select name=${name} value=${value} onChange=${onInput}>
      <option value="">${t("page.filter.any")}</option>
      ${CHOICES[name].map(choice => html`<option value=${choice}>${t(`page.choice.${choice}`)}</option>`)}
    </select>` : html`<input name=${name} ...${FIELDS[name]} value=${value} onInput=${onInput} />`}
  </label>`;
}

function Runs({filters, found}) {
  const shown = found.runs.length;
  return html`<div class="row">${["failed", "flagged"].map(name => html`<label class="check">
      <input type="checkbox" name=${name} checked=${filters[name]} onChange=${event => filterBy({[name]: event.target.checked})} />
      ${t(`page.filter.${name}`)}
    </label>`)}</div>
    <div class="filters">${Object.keys(FIELDS).map(name => html`<${Field} name=${name} value=${filters[name]} />`)}</div>
    <p class="quiet" role="status">${t("page.runs_found", {shown, count: found.count})}</p>
    <ul id="runs">${found.runs.map(run => html`<${Run} key=${run.id} run=${run} />`)}</ul>
    ${shown < Math.min(found.count, MOST) && html`
      <button onClick=${() => filterBy({limit: Math.min(2 * shown, MOST)})}>${t("page.more_runs")}</button>`}`;
}

function Run({run}) {
  const when = new Date(run.saved_at).toLocaleString(state.language, {dateStyle: "medium", timeStyle: "short"});
  const toThread = () => {
    change({dialog: null});
    return open(run.thread_id);
  };
  return html`<li>
    <p>${run.question}</p>
    <div class="row quiet">
      <span class=${run.failed ? "doubtful" : null}>${said(run.ending)}</span>
      <span>${when}</span>
      ${run.cost > 0 && html`<span>$${run.cost.toFixed(4)}</span>`}
      ${run.score !== null && html`<span>${t("page.run_score", {score: run.score})}</span>`}
      <button class="link" onClick=${() => showRun(run.id)}>${t("page.step_through")}</button>
      ${run.thread_id && html`<button class="link" onClick=${toThread}>${t("page.to_thread")}</button>`}
    </div>
  </li>`;
}
