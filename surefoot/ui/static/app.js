// The page: its frame, how it is drawn, and what it listens to.

import {Chat, Problem} from "./chat.js";
import {Dialog} from "./dialogs.js";
import {exchangesOf} from "./live.js";
import {Side} from "./side.js";
import {change, doAllNow, drawBy, html, state} from "./state.js";
import {isRunning, lookForChanges, refresh} from "./threads.js";
import {askForToken, signIn, start} from "./user.js";
import {render} from "./vendor/preact.min.js";
import {said, switchLanguage, t} from "./words.js";

const SECONDS_BETWEEN_LOOKS = 1.5;
const $ = id => document.getElementById(id);
const lastSteps = () => exchangesOf(state).at(-1)?.steps ?? [];

function Page() {
  const {about, thread, theme, language, isMenuOpen} = state;
  return html`
    <header>
      <button id="menu" class="plain" hidden=${!about} aria-expanded=${isMenuOpen} aria-controls="side"
        onClick=${() => change({isMenuOpen: !isMenuOpen})}>${t("page.threads")}</button>
      <h1>Surefoot</h1>
      <span id="model" class="quiet">${about && (about.model ?? t("page.offline"))}</span>
      <button id="language" class="plain" onClick=${switchLanguage}>${language === "zh" ? "English" : "中文"}</button>
      <button id="theme" class="plain" onClick=${switchTheme}>${t(theme === "dark" ? "page.light" : "page.dark")}</button>
    </header>
    ${about && thread ? html`<${Side} /><${Chat} /><${Graph} />` : html`<${SignIn} />`}
    ${state.dialog && html`<${Dialog} />`}`;
}

function switchTheme() {
  change({theme: state.theme === "dark" ? "light" : "dark"});
  localStorage.setItem("theme", state.theme);
}

const focused = element => queueMicrotask(() => element?.focus());

function SignIn() {
  const submit = event => {
    event.preventDefault();
    signIn(event.target.elements.token.value.trim());
  };
  return html`<main class="sign-in">
    ${state.signIn && html`<form onSubmit=${submit}>
      <p role="alert">${t(state.signIn)}</p>
      <div class="row">
        <input ref=${focused} name="token" type="password" required aria-label=${t("page.token")} />
        <button class="primary">${t("page.sign_in")}</button>
      </div>
    </form>`}
    <${Problem} />
  </main>`;
}

// The graph is the only markup that is not made here, and Surefoot drew it.
function Graph() {
  const {graph, rules} = state.about;
  return html`<aside>
    <div id="graph" dangerouslySetInnerHTML=${{__html: graph}} />
    ${rules.length > 0 && html`<details id="rules" open>
      <summary>${t("page.rules")}</summary><ul>${rules.map(rule => html`<li>${said(rule)}</li>`)}</ul>
    </details>`}
    <ol id="steps" tabindex="0" aria-label=${t("page.steps")}>
      ${lastSteps().map(step => html`<li><b>${step.node} → ${step.edge.replace("__end__", "end")}</b> ${said(step.why)}</li>`)}
    </ol>
  </aside>`;
}

// A list follows what is new only while its reader is at its end, and has selected nothing in it.
function isRead(list) {
  const selection = getSelection(), isSelected = !selection.isCollapsed && list.contains(selection.anchorNode);
  return isSelected || list.scrollHeight - list.scrollTop - list.clientHeight > 40;
}

let asked = null;

drawBy(() => {
  const ids = ["log", "steps"], hasJustAsked = state.live?.asked && state.live.asked !== asked;
  const held = ids.map($).filter(list => list && !hasJustAsked && isRead(list));
  const heights = new Map(ids.map($).map(list => [list, list?.scrollHeight]));
  asked = state.live?.asked;
  Object.assign(document.documentElement, {lang: state.language}).dataset.theme = state.theme;
  const focus = document.activeElement;
  render(html`<${Page} />`, $("page"));
  if (!$("graph")) return;
  if (!focus.isConnected && document.activeElement === document.body) $("log").focus({preventScroll: true}); // its card has gone

  const steps = lastSteps(), isUnderWay = isRunning() || state.thread.pauses.length;
  light($("graph"), steps, isUnderWay ? {node: steps.at(-1)?.edge ?? "recall"} : null);
  const grown = ids.map($).filter(list => !held.includes(list) && list.scrollHeight !== heights.get(list));
  grown.forEach(list => { list.scrollTop = list.scrollHeight; });
});

// Whatever fails is shown in one place.
addEventListener("unhandledrejection", event => {
  const error = event.reason;
  event.preventDefault();
  if (error.name === "AbortError") return;
  if (error.status === 401) return askForToken();
  const isAway = error.status === 0 || error.status === 502 || error.status === 504;
  if (state.dialog) return change({dialog: {...state.dialog, problem: isAway ? t("page.unreachable") : error.message}});
  change({isMenuOpen: false, ...(isAway ? {isUnreachable: true} : {problem: error.message})});
});

// After the first click of two, another button may stand under the pointer.
addEventListener("click", event => {
  if (event.detail < 2 || !event.target.closest("button") || event.target.closest(".stepper")) return;
  event.preventDefault();
  event.stopPropagation();
}, {capture: true});

addEventListener("keydown", event => {
  if (event.key !== "Escape" || !state.isMenuOpen) return;
  change({isMenuOpen: false});
  $("menu").focus();
});
addEventListener("pagehide", doAllNow);
addEventListener("hashchange", start);
addEventListener("focus", () => state.thread && refresh()); // the command line may have changed something

async function keepUp() {
  try {
    await (state.isUnreachable && !state.thread ? start() : lookForChanges());
  } finally {
    setTimeout(keepUp, SECONDS_BETWEEN_LOOKS * 1000);
  }
}

change({theme: localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")});
start().then(() => $("question")?.focus());
keepUp();
