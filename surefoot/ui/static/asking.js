// Send what the person has typed: as a question, to a run that is under way, or in the place of an earlier question.

import * as api from "./api.js";
import {exchangesOf, newLive} from "./live.js";
import {change, changeIn, doAllNow, state} from "./state.js";
import {follow, isRunning, signalOfThread} from "./threads.js";
import {t} from "./words.js";

let unconfirmed = null; // a request that may have arrived. Sent again with the same ids, it runs only once

export function setDraft(text, id = state.thread.id) {
  changeIn("drafts", id, text);
  sessionStorage.setItem("drafts", JSON.stringify(state.drafts));
}

export function addFiles(files) {
  const {id} = state.thread, most = state.about.most_bytes, tooLarge = files.find(file => file.size > most);
  change({problem: tooLarge ? t("page.too_large", {name: tooLarge.name, megabytes: most / 1e6}) : ""});
  changeIn("files", id, [...state.files[id] ?? [], ...files.filter(file => file.size <= most)]);
}

export function dropFiles(files, id = state.thread.id) {
  changeIn("files", id, state.files[id]?.filter(file => !files.includes(file)));
}

// The text stays in the box until the server has it. What is typed meanwhile stays too.
export const sendDraft = () => sending(async () => {
  const {id} = state.thread, text = state.drafts[id] ?? "", files = state.files[id] ?? [];
  if (!text.trim()) return files.length && change({problem: t("page.needs_words")});
  if (isRunning()) {
    if (files.length) return change({problem: t("page.no_files_meanwhile")});
    if (!await steer(text)) return;
  } else {
    await ask(text, await Promise.all(files.map(file => upload(file, id))), null, id);
    dropFiles(files, id);
  }
  if (state.drafts[id].startsWith(text)) setDraft(state.drafts[id].slice(text.length), id);
});

export const askInstead = (text, exchange) => sending(async () => {
  if (text.trim()) await ask(text, exchange?.attachments ?? [], exchange?.id);
  change({editing: null});
});

// Answer the pauses, or with no answers go on after a crash.
export const goOn = resume => sending(() => {
  return run({runId: api.newId(), messages: [], resume}, newLive(null, [...exchangesOf(state).at(-1).steps]));
});

async function sending(work) {
  if (state.isSending || state.thread.isLoading) return;
  change({isSending: true, problem: ""});
  try {
    await doAllNow();
    await work();
  } finally {
    change({isSending: false});
  }
}

async function upload(file, id) {
  const name = encodeURIComponent(file.name.toWellFormed());
  return api.read(await api.post(`${api.threadPath(id)}/attachments?name=${name}`, file));
}

async function ask(question, attachments, replaces, threadId = state.thread.id) {
  const parts = attachments.map(({id}) => ({type: "document", source: {type: "url", value: `attachment:${id}`}}));
  const content = parts.length ? [{type: "text", text: question}, ...parts] : question;
  const what = JSON.stringify([threadId, content, replaces]);
  if (unconfirmed?.what !== what) unconfirmed = {what, id: api.newId()};
  const {id} = unconfirmed;
  await run({threadId, runId: id, messages: [{id, role: "user", content}]}, newLive({id, question, attachments}), replaces);
  unconfirmed = null;
}

async function run(given, live, replaces) {
  const body = {threadId: state.thread.id, ...given, forwardedProps: {onDisconnect: "continue", replaces}};
  const signal = signalOfThread(), response = await api.post("agent", body);
  if (signal.aborted || body.threadId !== state.thread.id) return response.body.cancel();
  follow(new Response(response.body.pipeThrough(new TransformStream(), {signal})), live);
}

// If the run ends first, the text stays in the box, to be sent as a question.
async function steer(text) {
  const {live} = state, after = exchangesOf(state).at(-1)?.calls.length ?? 0;
  const {in_time: isInTime} = await api.read(await api.post(`${api.threadPath(state.thread.id)}/steer`, {text}));
  if (isInTime) live?.steered.push({text, after});
  else change({problem: t("page.too_late")});
  return isInTime;
}
