// Step through a saved run. A run's own page and the chat page share this.
// Whatever comes from a run is set as text, never as markup. Only the graph is markup, and Surefoot drew that.

const OPEN_ENTRIES = 4;

function add(parent, tag, text = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}, properties));
}

// The text with this id, in this language, with its values filled in. An id that has no text shows as its last word.
function inWords(texts, language, id, values = {}) {
  const template = texts[id]?.[language] ?? id.split(".").at(-1);
  return template.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

// Show in a graph the steps that were taken, and the one that is active.
function light(graph, taken, active) {
  graph.querySelectorAll(".node, .edge").forEach(part => part.classList.remove("taken", "active"));
  const mark = (step, name) => [`node-${step.node}`, `edge-${step.node}-${step.edge}`]
    .forEach(id => graph.querySelector(`[id="${CSS.escape(id)}"]`)?.classList.add(name));
  taken.forEach(step => mark(step, "taken"));
  if (active) mark(active, "active");
}

// Fill `root` with the stepper, and return its handler for the keyboard. `t` gives the text with an id.
function stepThrough(root, run, language, t) {
  root.replaceChildren();
  root.classList.add("stepper");
  const nav = add(root, "nav");
  const back = add(nav, "button", t("stepper.back"), {id: "back", onclick: () => show(current - 1)});
  const slider = add(nav, "input", "", {id: "slider", type: "range", min: 0, max: run.steps.length - 1, ariaLabel: t("stepper.step")});
  const count = add(nav, "span", "", {id: "count"});
  const next = add(nav, "button", t("stepper.next"), {id: "next", onclick: () => show(current + 1)});
  const columns = add(root, "div", "", {className: "columns", innerHTML: run.graph});
  const section = add(columns, "section");
  const head = add(section, "div", "", {ariaLive: "polite"});
  const [title, why] = [add(head, "h2", "", {id: "title"}), add(head, "p", "", {id: "why"})];
  const cost = add(head, "p", "", {id: "cost", className: "quiet"});
  const panels = add(section, "div", "", {id: "panels"});
  let current = 0;

  function show(position) {
    current = Math.min(Math.max(position, 0), run.steps.length - 1);
    const step = run.steps[current], usage = step.usage, label = step.label[language];
    light(columns, run.steps.slice(0, current), step);
    title.textContent = `${step.node} → ${step.edge.replace("__end__", "end")}` + (label ? ` (${label})` : "");
    why.textContent = t("stepper.why", {why: step.why[language]}) + (step.notice[language] ? ` — ${step.notice[language]}` : "");
    cost.textContent = t("stepper.time", {seconds: step.seconds.toFixed(3), clock: step.clock.toFixed(3)});
    if (usage) {
      const tokens = `${usage.estimated ? "~" : ""}${usage.input_tokens} + ${usage.output_tokens}`;
      cost.textContent += ` · ${t("stepper.tokens", {tokens})} · ${usage.model}`;
    }
    panels.replaceChildren();
    for (const [name, entries, nameId] of step.panels) {
      add(panels, "h3", nameId ? t(nameId) : name);
      entries.forEach((index, number) => {
        const [role, text, roleId] = run.texts[index];
        const box = add(panels, "details", "", {open: number >= entries.length - OPEN_ENTRIES});
        add(add(box, "summary", roleId ? t(roleId) : role), "span", `: ${text.slice(0, 120)}`, {className: "preview"});
        add(box, "pre", text);
      });
    }
    count.textContent = `${current + 1} / ${run.steps.length}`;
    slider.value = current;
    back.ariaDisabled = current === 0; // a disabled button would lose the focus, and the keys with it
    next.ariaDisabled = current === run.steps.length - 1;
  }

  slider.oninput = () => show(Number(slider.value));
  show(0);
  return event => {
    const move = {ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity}[event.key];
    if (move && !event.altKey && !event.metaKey) {
      event.preventDefault();
      show(current + move);
    }
  };
}
