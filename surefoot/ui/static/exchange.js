// One question, with its calls, its answer and what the run changed and cost.

import {threadPath} from "./api.js";
import {askInstead} from "./asking.js";
import {showPassage, showRun} from "./dialogs.js";
import {File} from "./files.js";
import {Markdown} from "./markdown.js";
import {change, html, state} from "./state.js";
import {act, isRunning} from "./threads.js";
import {callText, said, t, visible} from "./words.js";

export function Exchange({exchange}) {
  const {report, sources, steps, calls, steered = []} = exchange;
  const sentAfter = count => steered.filter(each => Math.min(each.after, calls.length) === count)
    .map(each => html`<p class="question">${each.text}</p>`);
  const notices = new Set(steps.flatMap(step => step.notice).map(said));
  const receipt = exchange.isRunning ? [] : (exchange.receipt ?? []).map(said);
  return html`<article>
    <${Question} exchange=${exchange} />
    ${calls.map((call, count) => html`${sentAfter(count)}<${Call} key=${call.id} call=${call} exchange=${exchange} />`)}
    ${sentAfter(calls.length)}
    <${Answer} exchange=${exchange} />
    ${sources.map(source => html`
      <button class="link source" onClick=${() => showPassage(source)}>[${source.n}] ${source.place}</button>
      ${source.notes?.map(note => html`<p class="quiet">${note}</p>`)}`)}
    ${report?.files?.map((path, number) => html`<${File} path="runs/${report.run_id}/files/${number}"
      name=${path.split(/[\\/]/).at(-1)} picture=${path.endsWith(".png") && "chart"} />`)}
    ${[...notices].map(notice => html`<p class="quiet">${notice}</p>`)}
    ${receipt.length > 0 && html`<p class="receipt">${receipt.join("\n")}</p>`}
    ${exchange.undo && !isRunning() && html`<button onClick=${() => undo(exchange)}>${t("page.undo")}</button>`}
    ${report && report.status !== "waiting" && html`<${Footer} exchange=${exchange} />`}
  </article>`;
}

const undo = exchange => confirm(t("page.really_undo")) && act("undo", {run: exchange.undo});
const focused = element => element?.focus();

function Question({exchange}) {
  const {editing} = state;
  if (editing && editing.id === exchange.id) {
    const send = event => {
      event.preventDefault();
      askInstead(editing.text, exchange);
    };
    return html`<form class="editing" onSubmit=${send}>
      <textarea ref=${focused} aria-label=${t("page.edit_question")} value=${editing.text}
        onInput=${event => change({editing: {...editing, text: event.target.value}})} />
      <p class="quiet">${t("page.what_a_branch_does")}</p>
      <div class="row">
        <button class="primary" disabled=${state.isSending || isRunning()}>${t("page.ask_this")}</button>
        <button type="button" onClick=${() => change({editing: null})}>${t("page.cancel")}</button>
      </div>
    </form>`;
  }
  return html`
    <p class="question" tabindex=${exchange.question.length > 200 ? 0 : null}>${exchange.question}</p>
    ${exchange.attachments?.map(each => html`<div class="attached">
      <${File} path="${threadPath(state.thread.id)}/attachments/${each.id}" name=${each.name} picture=${each.is_a_picture && "photo"} />
    </div>`)}`;
}

function Call({call, exchange}) {
  const attempts = exchange.steps.filter(step => step.call === call.id);
  const failed = attempts.slice(0, -1).filter(step => step.result);
  const outcome = call.outcome ?? attempts.at(-1)?.kind;
  const word = outcome ?? (exchange.isRunning ? "running" : "waiting");
  const result = said(call.said) ?? call.result;
  const isTheTools = outcome === "ok" || outcome === "error"; // any other result is a message to the model
  const part = (title, text) => html`<p class="quiet">${title}</p><pre tabindex="0">${text}</pre>`;
  return html`<details class="call">
    <summary>
      <b class=${outcome}>${call.is_a_repeat ? t("page.done_before") : t(`stepper.word.${word}`)}</b>
      ${failed.length > 0 && html`<b> · ${t("page.retried", {count: failed.length})}</b>`} ${callText(call)}
      ${result && isTheTools && call.tool !== "search_docs" && html`<span class="preview"> → ${result.slice(0, 160)}</span>`}
    </summary>
    ${part(t("page.arguments"), visible(JSON.stringify(call.args, null, 2)))}
    ${failed.map((step, index) => part(t("page.attempt", {number: index + 1}), step.result))}
    ${result && part(t(isTheTools ? "stepper.result" : "page.told_the_model"), result)}
  </details>`;
}

function Answer({exchange}) {
  const {report, answer, sources} = exchange, isStopped = report?.status === "stopped";
  const draft = exchange.steps.findLast(step => step.draft)?.draft;
  const citation = piece => {
    const source = sources.find(each => piece === `[${each.n}]`);
    return source ? html`<button class="link" onClick=${() => showPassage(source)}>${piece}</button>` : piece;
  };
  return html`
    ${report?.status !== "waiting" && html`<${Markdown} text=${draft ?? (isStopped ? "" : answer)} citation=${citation} />`}
    ${draft && html`<p class="quiet">${t("page.unchecked")}</p>`}
    ${exchange.isRunning && !answer && html`<p class="quiet">${t("page.working")}</p>`}
    ${isStopped && html`<div class="card">
      <h2>${t("page.stopped")}</h2>
      <p class="passage">${answer}</p>
      ${report.next_step && !answer.includes(report.next_step) && html`<p>${report.next_step}</p>`}
    </div>`}`;
}

function Footer({exchange}) {
  const {metrics, run_id: runId} = exchange.report, cost = metrics.cost ?? null;
  const tokens = {sent: metrics.input_tokens.toLocaleString(), written: metrics.output_tokens.toLocaleString()};
  const link = (id, onClick, disabled) => html`<button class="link" disabled=${disabled} onClick=${onClick}>${t(id)}</button>`;
  return html`<div class="row quiet">
    ${link(state.copied === runId ? "page.copied" : "page.copy", () => copy(exchange))}
    ${link("page.edit_question", () => change({editing: {id: exchange.id, text: exchange.question}}), isRunning())}
    ${link("page.ask_again", () => askAgain(exchange), isRunning())}
    ${link("page.step_through", () => showRun(runId))}
    <span>${metrics.estimated && "~"}${t("page.tokens", tokens)}</span>
    <span>${cost === null ? t("page.cost_unknown") : `$${cost.toFixed(cost && cost < 0.0001 ? 6 : 4)}`}</span>
    <span>${metrics.seconds.toFixed(2)} s</span>
  </div>`;
}

function askAgain(exchange) {
  const isTheLast = exchange.id === state.thread.exchanges.at(-1).id;
  if (isTheLast || confirm(t("page.what_a_branch_does"))) askInstead(exchange.question, exchange);
}

async function copy(exchange) {
  if (!navigator.clipboard) return change({problem: t("page.cannot_copy")});
  await navigator.clipboard.writeText(exchange.steps.findLast(step => step.draft)?.draft ?? exchange.answer);
  change({copied: exchange.report.run_id});
}
