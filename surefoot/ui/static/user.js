// Who is signed in. Nothing of one user's stays on the page for the next.

import * as api from "./api.js";
import {forgetFiles} from "./files.js";
import {change, nobodys, state, takeBack} from "./state.js";
import {leave, listThreads, open} from "./threads.js";

export async function start() {
  const link = new URLSearchParams(location.hash.slice(1)), asked = link.get("thread");
  history.replaceState(null, "", asked ? `#thread=${encodeURIComponent(asked)}` : location.pathname);
  if (link.has("token")) return signIn(link.get("token"));
  const about = await api.get("about");
  change({about, signIn: null, isUnreachable: false, drafts: JSON.parse(sessionStorage.getItem("drafts") ?? "{}")});
  const waiting = asked ? null : (await listThreads()).find(each => ["waiting", "running"].includes(each.status));
  await open(asked ?? waiting?.id ?? api.newId());
}

export async function signIn(token) {
  if (token !== sessionStorage.getItem("token")) forget();
  if (!/^[ -~]+$/.test(token)) return change({signIn: "page.odd_token"}); // no header could hold it
  sessionStorage.setItem("token", token);
  await start();
}

export function signOut() {
  forget();
  history.replaceState(null, "", location.pathname);
  change({signIn: "page.need_token"});
}

export function askForToken() {
  leave();
  change({...nobodys(), signIn: sessionStorage.getItem("token") ? "page.wrong_token" : "page.need_token"});
}

function forget() {
  leave();
  Object.keys(state.soon).forEach(takeBack);
  sessionStorage.clear();
  forgetFiles();
  change({...nobodys(), isMenuOpen: false});
}
