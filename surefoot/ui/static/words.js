// The page's language. Its texts are in `surefoot/messages`, under their ids.

const {texts, chosen} = await (await fetch("static/words.json")).json();
export let language = localStorage.getItem("language") ?? chosen ?? navigator.language;
language = language.startsWith("zh") ? "zh" : "en";

export const t = (id, values) => inWords(texts, language, id, values);

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.setItem("language", language);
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
