// Talk to the server. The token comes in the link's fragment, which no request and no log holds.

import {state} from "./state.js";

// A long id would lose its last digits as a JavaScript number.
export function parse(text) {
  const isTooLong = value => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, about) => isTooLong(value) && JSON.rawJSON ? JSON.rawJSON(about.source) : value);
}

// An error has the response's `status`, or 0 if there was none.
export async function request(path, {method = "GET", body, signal} = {}) {
  const token = sessionStorage.getItem("token"), isAFile = body instanceof Blob;
  const headers = {
    "Authorization": `Bearer ${token}`,
    "Content-Type": isAFile ? "application/octet-stream" : "application/json",
    "X-Surefoot-Language": state.language, // for the words of an error
  };
  const keepalive = method === "DELETE" || path.endsWith("/settle"); // these may be sent as the page closes
  const options = {method, headers, signal, keepalive, body: isAFile ? body : JSON.stringify(body)};
  const response = await fetch(path, options).catch(error => {
    throw Object.assign(error, {status: 0});
  });
  if (token !== sessionStorage.getItem("token")) throw new DOMException("Another user has signed in.", "AbortError");
  if (response.ok) return response;
  const {detail} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? response.statusText), {status: response.status});
}

export const read = async response => parse(await response.text());
export const get = path => request(path).then(read);
export const post = (path, body) => request(path, {method: "POST", body});
export const remove = path => request(path, {method: "DELETE"});
export const threadPath = id => `threads/${encodeURIComponent(id)}`;
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// The events of a response, as many at a time as have come.
export async function* eventsOf(response) {
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (unread + piece.value).split("\n\n");
    unread = blocks.pop();
    yield blocks.filter(block => block.startsWith("data: ")).map(block => parse(block.slice("data: ".length)));
  }
}
