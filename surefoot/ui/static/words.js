// The page's language. Its texts are in `surefoot/messages`, under their ids.

import {change, state} from "./state.js";

const {texts, chosen} = await (await fetch("static/words.json")).json();
state.language = (localStorage.getItem("language") ?? chosen ?? navigator.language).startsWith("zh") ? "zh" : "en";

export const t = (id, values) => inWords(texts, state.language, id, values);

// A text that the server has sent in both languages, or in one.
export const said = text => text?.[state.language] ?? text;

export function switchLanguage() {
  change({language: state.language === "zh" ? "en" : "zh"});
  localStorage.setItem("language", state.language);
}

// Write as its code each character that shows as nothing, or that changes how others show.
export function visible(text) {
  const hidden = /(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
  return text.replace(hidden, found => `\\u{${found.codePointAt(0).toString(16)}}`);
}

export function callText(call) {
  const parts = Object.entries(call.args).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return visible(`${call.tool}(${parts.join(", ")})`);
}
