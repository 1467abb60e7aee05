// Talk to the server. The token comes in the link's fragment, which no request and no log holds.

import {language} from "./words.js";

export function takeToken(token = new URLSearchParams(location.hash.slice(1)).get("token")) {
  if (token) sessionStorage.setItem("token", token);
}

// A long id would lose its last digits as a JavaScript number.
export function parse(text) {
  const isTooLong = value => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, about) => isTooLong(value) && JSON.rawJSON ? JSON.rawJSON(about.source) : value);
}

export async function request(path, {method = "GET", body, signal} = {}) {
  const headers = {
    "Authorization": `Bearer ${sessionStorage.getItem("token")}`,
    "Content-Type": "application/json",
    "X-Surefoot-Language": language, // for the words of an error
  };
  const response = await fetch(path, {method, headers, signal, body: body && JSON.stringify(body)});
  if (response.ok) return response;
  const {detail} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? response.statusText), {status: response.status});
}

export const get = async path => parse(await (await request(path)).text());
export const post = (path, body) => request(path, {method: "POST", body});
export const remove = path => request(path, {method: "DELETE"});
export const threadPath = id => `threads/${encodeURIComponent(id)}`;
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// The events of a response, one at a time.
export async function* eventsOf(response) {
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (unread + piece.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      if (block.startsWith("data: ")) yield parse(block.slice("data: ".length));
    }
  }
}
