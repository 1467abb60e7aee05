// Open a thread and keep it current. The server keeps all that matters, so after any change it is simply read again.

import * as api from "./api.js";
import {apply, newLive} from "./live.js";
import {change, emptyThread, state} from "./state.js";
import {t} from "./words.js";

let following = new AbortController();
const latest = {thread: 0, list: 0}; // a slow answer to an earlier request must not replace a later one

export const isRunning = () => Boolean(state.live ? !state.live.isOver : state.thread?.running);
export const signalOfThread = () => following.signal;

export function leave() {
  following.abort();
  following = new AbortController();
  latest.thread++;
}

export async function open(id) {
  leave();
  history.replaceState(null, "", `#thread=${encodeURIComponent(id)}`);
  change({thread: {...emptyThread(id), isLoading: true}, live: null, editing: null, problem: "", isMenuOpen: false});
  await refresh();
}

export const refresh = () => Promise.all([readThread(), listThreads()]);

export async function listThreads() {
  const ticket = ++latest.list, threads = await api.get(`threads?q=${encodeURIComponent(state.search.toWellFormed())}`);
  if (ticket === latest.list) change({threads});
  return threads;
}

async function readThread() {
  const {id} = state.thread, ticket = ++latest.thread;
  const thread = await api.get(api.threadPath(id)).catch(error => {
    if (error.status === 404) return emptyThread(id);
    throw error;
  });
  if (ticket !== latest.thread) return;
  change({thread, live: isStillNeeded(state.live, thread) ? state.live : null});
  if (thread.running && !state.live && !state.isSending) {
    follow(api.request(`${api.threadPath(id)}/events`, {signal: following.signal}), newLive());
  }
}

// A run that has ended is shown from the thread, unless that could not be written.
function isStillNeeded(live, thread) {
  const isStored = thread.exchanges.at(-1)?.report?.run_id === live?.report?.run_id;
  return live && (!live.hasEnded || (live.notice && live.report && !isStored && !thread.running));
}

export async function follow(response, live) {
  const {signal} = following;
  change({live, status: ""});
  try {
    for await (const events of api.eventsOf(await response)) {
      const hadSteps = live.steps.length > 0;
      events.forEach(event => apply(event, live));
      if (!hadSteps && live.steps.length) refresh(); // its question is stored by now
      change();
    }
  } catch {
    if (!signal.aborted) change({isUnreachable: true}); // the run goes on, and is followed again
  }
  if (signal.aborted) return;
  live.hasEnded = true;
  await refresh().finally(() => {
    live.isOver = true;
    live.answer = live.report?.answer ?? live.answer;
    if (!signal.aborted) change({status: inShort(live.report), ...(live.notice && {problem: live.notice})});
  });
}

function inShort(report) {
  if (report?.status === "waiting") return t("page.waits_for_you");
  return report?.status === "stopped" ? t("page.stopped") : report?.answer ?? "";
}

// So a second tab keeps up, and so does this one after its connection was cut.
let mark = null;

export async function lookForChanges() {
  if (!state.about || !state.thread || document.hidden) return;
  const now = (await api.get("changes")).mark;
  if (now !== mark || state.isUnreachable) await refresh();
  mark = now;
  if (state.isUnreachable) change({isUnreachable: false});
}

export async function act(path, body, id = state.thread.id) {
  await api.post(`${api.threadPath(id)}/${path}`, body).finally(refresh);
}

export async function remove(id) {
  if (!confirm(t("page.confirm_delete"))) return;
  await api.remove(api.threadPath(id));
  await (id === state.thread.id ? open(api.newId()) : listThreads());
}
