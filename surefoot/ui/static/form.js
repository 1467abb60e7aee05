// A call's arguments as a form, made from its tool's schema. Each field holds text until the form is sent.

import {parse} from "./api.js";
import {html} from "./state.js";
import {t, visible} from "./words.js";

// Of `X | None`, X's schema.
function fieldsOf({schema, args}) {
  const known = schema.properties ?? {};
  return [...new Set([...Object.keys(known), ...Object.keys(args)])].map(name => {
    const whole = known[name] ?? {}, kinds = whole.anyOf?.filter(each => each.type !== "null");
    const own = kinds?.length === 1 ? {...whole, ...kinds[0]} : whole;
    const choices = own.enum ?? (own.type === "boolean" ? [true, false] : null);
    const isText = !choices && (own.type ?? typeof args[name]) === "string";
    return {name, choices, isText, about: own.description, usual: own.default, isRequired: schema.required?.includes(name)};
  });
}

export function Form({call, typed, onType}) {
  return fieldsOf(call).map(({name, choices, isText, about, usual, isRequired}) => {
    const given = name in call.args ? call.args[name] : usual;
    const value = typed[name] ?? (given == null ? "" : isText ? given : JSON.stringify(given, null, 2));
    const onInput = event => onType(name, event.target.value);
    return html`<label key=${name}>
      <b>${visible(name)}</b> <span class="quiet">${about} ${!isRequired && t("page.optional")}</span>
      ${choices
        ? html`<select value=${value} onInput=${onInput}>
            ${!isRequired && html`<option value="" />`}
            ${choices.map(each => html`<option value=${JSON.stringify(each)}>${String(each)}</option>`)}
          </select>`
        : html`<textarea rows="1" spellcheck=${false} value=${value} onInput=${onInput} />`}
    </label>`;
  });
}

// A field that was not touched keeps its very value. Raises an error that names a field which cannot be read.
export function argumentsIn(call, typed) {
  const args = {...call.args};
  for (const {name, isText, isRequired} of fieldsOf(call).filter(each => Object.hasOwn(typed, each.name))) {
    try {
      if (!typed[name] && !(isText && isRequired)) delete args[name];
      else args[name] = isText ? typed[name] : parse(typed[name]);
    } catch {
      throw new SyntaxError(t("page.not_a_value", {name}));
    }
  }
  return args;
}
