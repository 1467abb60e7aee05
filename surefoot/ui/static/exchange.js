// One question, with its calls, its answer and what the run changed and cost.

import {showPassage, showRun} from "./dialogs.js";
import {addFiles} from "./files.js";
import {addMarkdown} from "./markdown.js";
import {callText, language, t, visible} from "./words.js";

export function exchangeView(exchange, isRunning, undo) {
  const article = document.createElement("article");
  add(article, "p", exchange.question, {className: "question"});
  exchange.calls.forEach(call => addCall(article, call, exchange.steps, isRunning));
  const calls = article.querySelectorAll(".call");
  for (const {text, after} of exchange.steered ?? []) {
    article.insertBefore(add(article, "p", text, {className: "question"}), calls[after] ?? null);
  }
  const report = isRunning ? null : exchange.report;
  if (report?.status === "stopped") {
    const card = add(article, "div", "", {className: "card"});
    add(card, "h3", `${t("page.stopped")} (${report.stop_reason})`);
    add(card, "p", exchange.answer, {className: "passage"});
    if (report.next_step && !exchange.answer.includes(report.next_step)) add(card, "p", report.next_step);
  } else if (report?.status !== "waiting") {
    linkCitations(addMarkdown(article, exchange.answer), exchange.sources);
  }
  if (isRunning && !exchange.answer) add(article, "p", t("page.working"), {className: "quiet"});
  for (const source of exchange.sources) {
    add(article, "button", `[${source.n}] ${source.place}`, {className: "link source", onclick: () => showPassage(source)});
    source.notes?.forEach(note => add(article, "p", note, {className: "quiet"}));
  }
  if (report) addFiles(article, report);
  const notices = new Set(exchange.steps.flatMap(step => step.notice).map(notice => notice[language]));
  notices.forEach(notice => add(article, "p", notice, {className: "quiet"}));
  const receipt = (exchange.receipt ?? []).map(line => line[language]);
  if (receipt.length) add(article, "p", receipt.join("\n"), {className: "receipt"});
  if (exchange.undo && undo) add(article, "button", t("page.undo"), {onclick: event => undo(exchange.undo, event.target)});
  if (report && report.status !== "waiting") addMetrics(article, report);
  return article;
}

function addCall(parent, call, steps, isRunning) {
  const attempts = steps.filter(step => step.call === call.id);
  const failed = attempts.slice(0, -1).filter(step => step.result);
  const outcome = call.outcome ?? attempts.at(-1)?.kind;
  const state = outcome ?? (isRunning ? "running" : "waiting");
  const result = call.said?.[language] ?? call.result;
  const box = add(parent, "details", "", {className: "call"});
  const summary = add(box, "summary");
  add(summary, "b", t(`stepper.word.${state}`), {className: outcome ?? ""});
  if (failed.length) add(summary, "b", ` · ${t("page.retried", {count: failed.length})}`);
  summary.append(` ${callText(call)}`);
  if (result) add(summary, "span", ` → ${result.slice(0, 160)}`, {className: "preview"});
  const part = (title, text) => [add(box, "p", title, {className: "quiet"}), add(box, "pre", text)];
  part(t("page.arguments"), visible(JSON.stringify(call.args, null, 2)));
  failed.forEach((step, index) => part(t("page.attempt", {number: index + 1}), step.result));
  if (result) part(t("stepper.result"), result);
}

// Turn each [1] outside code into a button that opens its passage.
function linkCitations(box, sources) {
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter(each => sources.length && !each.parentElement.closest("code, a"))) {
    node.replaceWith(...node.data.split(/(\[\d+\])/).map(piece => {
      const source = sources.find(each => piece === `[${each.n}]`);
      const about = {textContent: piece, className: "link", onclick: () => showPassage(source)};
      return source ? Object.assign(document.createElement("button"), about) : piece;
    }));
  }
}

function addMetrics(parent, report) {
  const metrics = report.metrics, row = add(parent, "div", "", {className: "row quiet"});
  const tokens = {sent: metrics.input_tokens.toLocaleString(), written: metrics.output_tokens.toLocaleString()};
  add(row, "span", (metrics.estimated ? "~" : "") + t("page.tokens", tokens));
  const cost = metrics.cost ?? null;
  add(row, "span", cost === null ? t("page.cost_unknown") : `$${cost.toFixed(cost && cost < 0.0001 ? 6 : 4)}`);
  add(row, "span", `${metrics.seconds.toFixed(2)} s`);
  add(row, "button", t("page.step_through"), {className: "link", onclick: () => showRun(report.run_id)});
}
