// What waits for a person: an approval, a tool's question, a call whose outcome is unknown, and a run that was cut short.

import * as api from "./api.js";
import {goOn} from "./asking.js";
import {argumentsIn, Form} from "./form.js";
import {changeIn, doSoon, html, state, takeBack} from "./state.js";
import {act} from "./threads.js";
import {callText, said, t, visible} from "./words.js";

const Card = ({title, children}) => html`<section class="card"><h2>${title}</h2>${children}</section>`;
const keysOf = pause => (pause.calls ?? [null]).map((_, index) => `${pause.id} ${index}`);
const note = (key, changes) => changeIn("cards", key, {...state.cards[key], ...changes});

export function Waiting() {
  const {unknown, unfinished, pauses} = state.thread;
  return html`
    ${unknown.map(call => html`<${Unknown} key=${call.id} call=${call} />`)}
    ${unfinished && html`<${Card} title=${t("page.cut_short")}>
      <p>${t("page.going_on")}</p>
      <button class="primary" onClick=${() => goOn()}>${t("page.go_on")}</button>
    <//>`}
    ${pauses.flatMap(pause => keysOf(pause).map((key, index) => pause.calls
      ? html`<${Approval} key=${key} id=${key} call=${pause.calls[index]} />`
      : html`<${Question} key=${key} id=${key} question=${pause.question} />`))}`;
}

// The answers are sent together, once every card has one. If that fails, the cards ask again.
async function decide(key, decision) {
  note(key, {decision, problem: ""});
  const {pauses} = state.thread, keys = pauses.flatMap(keysOf);
  const decisionOf = each => state.cards[each]?.decision;
  if (keys.some(each => decisionOf(each) === undefined)) return;
  const resume = pauses.map(pause => {
    const decisions = keysOf(pause).map(decisionOf);
    return {interruptId: pause.id, status: "resolved", payload: pause.calls ? {decisions} : decisions[0]};
  });
  await goOn(resume).finally(() => keys.forEach(each => note(each, {decision: undefined})));
}

function Choices({id, children}) {
  const isDecided = state.cards[id]?.decision !== undefined;
  return html`<div class="row">${!isDecided ? children : html`
    <span>${t("page.decided")}</span>
    <button class="link" disabled=${state.isSending} onClick=${() => note(id, {decision: undefined})}>${t("page.take_back")}</button>`}
  </div>`;
}

function Question({id, question}) {
  const {reply = ""} = state.cards[id] ?? {};
  const answer = event => {
    event.preventDefault();
    decide(id, reply);
  };
  return html`<${Card} title=${t("page.tool_asks")}>
    <p class="passage">${visible(typeof question === "string" ? question : JSON.stringify(question, null, 2))}</p>
    <form onSubmit=${answer}>
      <input required aria-label=${t("page.your_answer")} value=${reply} onInput=${event => note(id, {reply: event.target.value})} />
      <${Choices} id=${id}>
        <button class="primary">${t("page.answer")}</button>
        <button type="button" onClick=${() => decide(id, true)}>${t("page.yes")}</button>
        <button type="button" onClick=${() => decide(id, false)}>${t("page.no")}</button>
      <//>
    </form>
  <//>`;
}

function Approval({id, call}) {
  const {typed, reason = "", problem, decision} = state.cards[id] ?? {};
  const onType = (name, text) => note(id, {typed: {...typed, [name]: text}, problem: ""});
  return html`<${Card} title=${t("page.run_tool", {tool: visible(call.tool)})}>
    <p class="quiet">${said(call.why)}</p>
    <fieldset disabled=${Boolean(decision)}>
      ${typed ? html`<${Form} call=${call} typed=${typed} onType=${onType} />` : html`<${Arguments} call=${call} />`}
      ${call.replaces.map(text => html`<p class="doubtful">${t("page.replaces", {text: visible(text)})}</p>`)}
      <input placeholder=${t("page.why_reject")} aria-label=${t("page.reason")} value=${reason}
        onInput=${event => note(id, {reason: event.target.value})} />
    </fieldset>
    <p class="doubtful" role="alert">${problem}</p>
    <${Choices} id=${id}>
      <button class="primary" onClick=${() => approve(id, call, typed)}>${t(typed ? "page.run_edited" : "page.approve")}</button>
      <button onClick=${() => decide(id, {type: "reject", message: reason.trim() || undefined})}>${t("page.reject")}</button>
      <button onClick=${() => note(id, {typed: typed ? null : {}, problem: ""})}>${t(typed ? "page.cancel" : "page.edit")}</button>
    <//>
  <//>`;
}

// An edit is checked first, as the guard would check it: a typo must not end the approval.
async function approve(id, call, typed) {
  if (!Object.keys(typed ?? {}).length) return decide(id, {type: "approve"});
  let args;
  try {
    args = argumentsIn(call, typed);
  } catch (error) {
    return note(id, {problem: error.message});
  }
  const {problems} = await api.read(await api.post("check", {tool: call.tool, args}));
  if (problems) return note(id, {problem: problems});
  return decide(id, {type: "edit", edited_action: {name: call.tool, args}});
}

function Arguments({call}) {
  const originsOf = name => call.origins.filter(each => each.argument.split(/[.[]/)[0] === name).map(origin => {
    const part = origin.argument === name ? "" : `${visible(origin.argument)}: `;
    const kind = ["user", "tool", "model"].includes(origin.origin) ? "quiet" : "doubtful";
    return html`<p class=${kind}>${part}${origin.sum && `${origin.sum}: `}${t(`origins.${origin.origin}`, origin)}</p>`;
  });
  return html`<dl>${Object.entries(call.args).map(([name, value]) => html`
    <dt>${visible(name)}</dt>
    <dd><pre>${visible(JSON.stringify(value, null, 2))}</pre>${originsOf(name)}</dd>`)}
  </dl>`;
}

function Unknown({call}) {
  const {id} = state.thread, key = `settle ${id} ${call.id}`, due = state.soon[key];
  const settle = done => {
    note(key, {done});
    doSoon(key, () => act("settle", {call_id: call.id, done}, id));
  };
  return html`<${Card} title=${t("page.took_effect")}>
    <pre>${callText(call)}</pre>
    <p>${t("page.check_service")}</p>
    <details><summary>${t("page.told_the_model")}</summary><pre>${call.result}</pre></details>
    <div class="row">${due
      ? html`<span>${t(state.cards[key].done ? "page.noting_it_did" : "page.noting_it_did_not")}</span>
        <button disabled=${!due.act} onClick=${() => takeBack(key)}>${t("page.take_back")}</button>`
      : html`<button onClick=${() => settle(true)}>${t("page.it_did")}</button>
        <button onClick=${() => settle(false)}>${t("page.it_did_not")}</button>`}
    </div>
  <//>`;
}
