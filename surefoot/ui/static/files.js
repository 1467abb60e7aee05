// Files that a run has written, or that a question has brought. They need the token, so they are fetched, not linked to.

import {request} from "./api.js";
import {change, html, state} from "./state.js";
import {t} from "./words.js";

const fetched = new Map(); // by its path, each one's address in this browser

function fetchOnce(path) {
  if (!fetched.has(path)) {
    const entry = {};
    entry.done = request(path).then(async response => {
      entry.address = URL.createObjectURL(await response.blob());
      change({edition: state.edition + 1});
      return entry.address;
    });
    entry.done.catch(() => {}); // a picture is then not shown, and a download says why
    fetched.set(path, entry);
  }
  return fetched.get(path);
}

export function forgetFiles() {
  fetched.forEach(({address}) => URL.revokeObjectURL(address));
  fetched.clear();
}

async function download(path, name) {
  if (!fetched.get(path)?.address) fetched.delete(path);
  Object.assign(document.createElement("a"), {href: await fetchOnce(path).done, download: name}).click();
}

export function File({path, name, picture}) {
  const size = picture === "chart" ? {width: 1080, height: 660} : {};
  return html`
    ${picture && html`<img class=${picture} alt=${name} src=${fetchOnce(path).address} ...${size} />`}
    <button class="link source" onClick=${() => download(path, name)}>${t("page.download", {name})}</button>`;
}
