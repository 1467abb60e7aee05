// The chat. The server keeps all that matters, so after each run the thread is simply read again.

import * as api from "./api.js";
import {addCard, addUnknown, askAbout} from "./cards.js";
import {askScore, showExperience, showFacts} from "./dialogs.js";
import {exchangeView} from "./exchange.js";
import {apply} from "./live.js";
import {language, switchLanguage, t} from "./words.js";

const $ = id => document.getElementById(id);
const TOOLS_WITH_EXAMPLES = ["calculator", "get_weather", "remember"];
const emptyThread = id => ({id, exchanges: [], pauses: [], unknown: []});
let about = {tools: [], rules: []};
let thread = emptyThread(api.newId());
let following = new AbortController();
let isDrawDue = false;

async function start() {
  api.takeToken();
  const asked = new URLSearchParams(location.hash.slice(1)).get("thread");
  history.replaceState(null, "", asked ? `#thread=${encodeURIComponent(asked)}` : location.pathname);
  label();
  about = await api.get("about");
  $("graph").innerHTML = about.graph;
  label();
  const waiting = (await listThreads()).find(each => ["waiting", "running"].includes(each.status));
  await open(asked ?? waiting?.id ?? api.newId());
}

function label() {
  document.documentElement.lang = language;
  document.querySelectorAll("[data-t]").forEach(part => { part.textContent = t(part.dataset.t); });
  document.querySelectorAll("[data-label]").forEach(part => { part.ariaLabel = t(part.dataset.label); });
  $("question").placeholder = t("page.ask");
  $("language").textContent = language === "zh" ? "English" : "中文";
  $("theme").textContent = document.documentElement.dataset.theme === "dark" ? t("page.light") : t("page.dark");
  if (about.graph) $("model").textContent = about.model ?? t("page.offline");
  $("rules").hidden = !about.rules.length;
  $("rule-list").replaceChildren();
  about.rules.forEach(rule => add($("rule-list"), "li", rule[language]));
}

async function listThreads() {
  const threads = await api.get("threads");
  $("threads").replaceChildren();
  if (!threads.length) add($("threads"), "li", t("page.no_threads"), {className: "quiet"});
  for (const each of threads) {
    const row = add($("threads"), "li"), title = each.title || each.id;
    const mark = ["completed", "stopped"].includes(each.status) ? "" : `(${t(`stepper.word.${each.status}`)}) `;
    const ariaCurrent = each.id === thread.id ? "true" : null;
    add(row, "button", mark + title, {className: "plain", title, ariaCurrent, onclick: () => open(each.id)});
    add(row, "button", "×", {className: "plain", ariaLabel: `${t("page.delete")}: ${title}`, onclick: () => remove(each.id)});
  }
  return threads;
}

async function remove(id) {
  if (!confirm(t("page.confirm_delete"))) return;
  await api.remove(api.threadPath(id));
  await (id === thread.id ? open(api.newId()) : listThreads());
}

async function undo(run, button) {
  if (!confirm(t("page.really_undo"))) return;
  const {id} = thread;
  button.disabled = true;
  try {
    await api.post(`${api.threadPath(id)}/undo`, {run});
  } finally {
    if (thread.id === id) await open(id);
  }
}

async function open(id) {
  following.abort();
  const {signal} = following = new AbortController();
  const found = await api.get(api.threadPath(id)).catch(error => {
    if (error.status === 404) return emptyThread(id);
    throw error;
  });
  if (signal.aborted) return;
  thread = found;
  history.replaceState(null, "", `#thread=${encodeURIComponent(id)}`);
  $("menu").ariaExpanded = "false";
  $("problem").hidden = true;
  draw();
  (document.querySelector("#log .card[tabindex]") ?? $("question")).focus();
  listThreads();
  if (thread.running) {
    thread.exchanges.at(-1).steps = []; // the events start from the first
    await follow(await api.request(`${api.threadPath(id)}/events`, {signal}), signal);
  }
}

// Ask a question, answer the pauses, or with neither go on after a crash.
async function run({question, resume}) {
  const {signal} = following, threadId = thread.id;
  const messages = question ? [{id: api.newId(), role: "user", content: question}] : [];
  thread.running = true;
  $("send").disabled = true; // until the run has started: a second click must not steer it with the same words
  const body = {threadId, runId: api.newId(), messages, resume};
  const response = await api.request("agent", {method: "POST", body, signal}).catch(error => {
    if (!signal.aborted) Object.assign(thread, {running: false});
    $("send").disabled = false;
    throw error;
  });
  if (question) {
    $("question").value = "";
    thread.exchanges.push({question, answer: "", calls: [], sources: [], steps: []});
  }
  Object.assign(thread, {pauses: [], unknown: [], unfinished: false});
  thread.exchanges.at(-1).answer = "";
  $("problem").hidden = true;
  draw();
  await follow(response, signal);
}

async function follow(response, signal) {
  const id = thread.id, exchange = thread.exchanges.at(-1);
  let problem = null, report = null;
  for await (const event of api.eventsOf(response)) {
    apply(event, exchange);
    if (event.type === "RUN_FINISHED") report = event.result;
    if (event.name === "notice") problem = event.value[language];
    drawSoon();
  }
  if (signal.aborted) return;
  await open(id);
  if (problem && report && thread.id === id && thread.exchanges.at(-1)?.report?.run_id !== report.run_id) {
    // The thread could not be written, or only up to the question. So the answer is only here.
    const last = thread.exchanges.at(-1);
    if (last && !last.report && last.question === exchange.question) thread.exchanges.pop();
    thread.exchanges.push({...exchange, answer: report.answer, report: null});
    draw();
  }
  $("status").textContent = thread.exchanges.at(-1)?.answer ?? "";
  if (problem) showProblem(problem);
}

function draw() {
  const log = $("log"), last = thread.exchanges.at(-1);
  log.replaceChildren(...thread.exchanges.map(each => exchangeView(each, thread.running && each === last, thread.running ? null : undo)));
  if (!last) drawWelcome();
  drawWaiting();
  if (last && !thread.running && !thread.pauses.length) {
    add(log, "button", t("page.score"), {className: "link quiet", onclick: () => askScore(thread.id, about.saves)});
  }
  $("send").disabled = false; // until now, no thread was open
  $("stop").hidden = !thread.running;
  showSend();
  drawSteps();
  log.scrollTop = log.scrollHeight;
}

// During a run it shows once there is something to send. It keeps its place, so a second click cannot land on Stop.
function showSend() {
  $("send").style.visibility = thread.running && !$("question").value.trim() ? "hidden" : "";
}

// While text streams, only the last exchange is drawn again, once a frame.
function drawSoon() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    const log = $("log"), old = log.querySelector("article:last-of-type");
    if (!thread.running || !old) return;
    const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    const fresh = exchangeView(thread.exchanges.at(-1), true), calls = fresh.querySelectorAll(".call");
    old.querySelectorAll(".call").forEach((call, index) => { calls[index].open = call.open; });
    old.replaceWith(fresh);
    drawSteps();
    if (isAtTheEnd) log.scrollTop = log.scrollHeight;
  });
}

function drawWelcome() {
  const box = add($("log"), "div", "", {className: "welcome"});
  add(box, "h2", t("page.ask"));
  add(box, "p", t("page.welcome"), {className: "quiet"});
  for (const tool of TOOLS_WITH_EXAMPLES.filter(each => about.tools.includes(each))) {
    const example = t(`page.example.${tool}`);
    add(box, "button", example, {onclick: () => ask(example)});
  }
}

function drawWaiting() {
  const log = $("log"), {id, pauses} = thread;
  for (const call of thread.unknown) {
    addUnknown(log, call, done => api.post(`${api.threadPath(id)}/settle`, {call_id: call.id, done}).then(() => open(id)));
  }
  if (thread.unfinished) {
    const card = addCard(log, t("page.cut_short"));
    add(card, "p", t("page.going_on"));
    add(card, "button", t("page.go_on"), {className: "primary", onclick: () => run({})});
  }
  if (pauses.length) {
    const entry = async pause => ({interruptId: pause.id, status: "resolved", payload: await askAbout(log, pause)});
    Promise.all(pauses.map(entry)).then(resume => run({resume}));
  }
}

function drawSteps() {
  const steps = thread.exchanges.at(-1)?.steps ?? [];
  const next = thread.running || thread.pauses.length ? {node: steps.at(-1)?.edge ?? "recall"} : null;
  light($("graph"), steps, next);
  $("steps").replaceChildren();
  for (const step of steps) {
    const item = add($("steps"), "li");
    add(item, "b", `${step.node} → ${step.edge.replace("__end__", "end")} `);
    item.append(step.why[language]);
  }
  $("steps").scrollTop = $("steps").scrollHeight;
}

function ask(question) {
  if (question.trim() && !$("send").disabled) return thread.running ? steer(question) : run({question});
}

// Speak to the run that is under way. If it ends first, the text stays in the box, to be sent as a question.
async function steer(text) {
  const exchange = thread.exchanges.at(-1);
  $("send").disabled = true;
  const response = await api.post(`${api.threadPath(thread.id)}/steer`, {text}).finally(() => { $("send").disabled = false; });
  if (!(await response.json()).in_time) return showProblem(t("page.too_late"));
  if ($("question").value === text) $("question").value = "";
  exchange.steered = [...exchange.steered ?? [], {text, after: exchange.calls.length}];
  showSend();
  drawSoon();
}

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = false;
  return $("problem");
}

// Whatever fails is shown in one place, with what to do.
addEventListener("unhandledrejection", event => {
  const error = event.reason;
  event.preventDefault();
  if (error.name === "AbortError") return;
  document.querySelector("dialog").close();
  if (error.status === 401) return askForToken();
  const text = error.status ? error.message : t("page.unreachable");
  add(showProblem(text), "button", t("page.reload"), {onclick: start});
});

function askForToken() {
  const form = add(showProblem(t("page.need_token")), "form");
  form.className = "row";
  const token = add(form, "input", "", {type: "password", ariaLabel: t("page.token"), required: true});
  add(form, "button", t("page.sign_in"));
  form.onsubmit = event => {
    event.preventDefault();
    api.takeToken(token.value.trim());
    start();
  };
  token.focus();
}

$("ask").onsubmit = event => {
  event.preventDefault();
  ask($("question").value);
};
$("question").onkeydown = event => {
  const isChoosingCharacters = event.isComposing || event.keyCode === 229; // Enter then belongs to the input method
  if (event.key === "Enter" && !event.shiftKey && !isChoosingCharacters) $("ask").onsubmit(event);
};
$("question").oninput = showSend;
$("stop").onclick = () => api.post(`${api.threadPath(thread.id)}/stop`);
$("new").onclick = () => open(api.newId());
$("facts").onclick = showFacts;
$("experience").onclick = showExperience;
$("menu").onclick = () => { $("menu").ariaExpanded = String($("menu").ariaExpanded === "false"); };
$("language").onclick = () => {
  switchLanguage();
  label();
  draw();
  listThreads();
};
$("theme").onclick = () => {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
  label();
};
const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light");
addEventListener("hashchange", start);
start();
