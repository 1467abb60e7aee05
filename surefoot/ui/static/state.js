// All that the page knows is in `state`. Actions `change` it, and Preact then changes only the parts that differ.

import htm from "./vendor/htm.min.js";
import {h} from "./vendor/preact.min.js";

export const html = htm.bind(h);
export const emptyThread = id => ({id, exchanges: [], pauses: [], unknown: []});

// What belongs to the person who is signed in.
export const nobodys = () => ({
  about: null,
  threads: [],
  search: "",
  thread: null, // as the server last gave it
  live: null, // what the run that is under way has said since
  drafts: {}, // by thread: the text in the box
  files: {}, // by thread: those that are to be sent with it
  editing: null, // the question that is being edited, and its new text
  cards: {}, // what has been typed or decided in each card
  soon: {}, // acts that can still be taken back
  dialog: null,
  isSending: false,
  copied: null,
  problem: "",
  status: "", // for a screen reader
});

export const state = {...nobodys(), signIn: null, isMenuOpen: false, isUnreachable: false, language: "en", theme: "light"};

// It counts the changes that may show in a stored exchange. So typing and streaming draw no earlier one again.
state.edition = 0;
const TYPED = ["drafts", "cards", "search"];

let draw = () => {};
let isDrawDue = false;

export function drawBy(drawing) {
  draw = drawing;
}

export function change(changes = {}) {
  Object.assign(state, changes);
  if (Object.keys(changes).some(part => !TYPED.includes(part))) state.edition++;
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
}

// Change one entry of a part, such as one thread's draft.
export const changeIn = (part, key, value) => change({[part]: {...state[part], [key]: value}});

// An act that cannot be reversed waits a moment, so that a slip can be taken back.
const SECONDS_TO_TAKE_BACK = 5;

export function doSoon(key, act) {
  const timer = setTimeout(() => doNow(key), SECONDS_TO_TAKE_BACK * 1000);
  changeIn("soon", key, {act, timer});
}

export function takeBack(key) {
  clearTimeout(state.soon[key]?.timer);
  changeIn("soon", key, undefined);
}

async function doNow(key) {
  const due = state.soon[key];
  if (!due?.act) return;
  clearTimeout(due.timer);
  changeIn("soon", key, {});
  await due.act().finally(() => takeBack(key));
}

export const doAllNow = () => Promise.all(Object.keys(state.soon).map(doNow));
