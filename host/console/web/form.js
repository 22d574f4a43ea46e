// A form that is made from a JSON Schema. An empty field leaves its setting out.

import { select, valueOf } from "./parts.js";
import { html, nothing } from "./vendor/lit-html.js";

/** @typedef {(value: Json | undefined) => void} Setter */

/**
 * Follows references, and drops the null that makes a setting optional.
 * @param {Schema} schema
 * @param {Schema} root
 * @returns {Schema}
 */
function resolve(schema, root, depth = 0) {
  const others = schema.anyOf?.filter(({ type }) => type !== "null");
  const step = (/** @type {unknown} */ holder, /** @type {string} */ key) => Object(holder)[key];
  const target = schema.$ref?.split("/").slice(1).reduce(step, root) ?? (others?.length === 1 ? others[0] : undefined);
  const inner = target && depth < 16 ? resolve(target, root, depth + 1) : {};
  const type = [schema.type ?? inner.type ?? []].flat().find((name) => name !== "null");
  return { ...inner, ...schema, type };
}

/** @param {Schema} schema */
function choicesOf(schema) {
  const all = schema.enum ?? schema.oneOf?.flatMap((choice) => choice.enum ?? [choice.const ?? null]);
  return all?.length && all.every((choice) => typeof choice === "string") ? all : undefined;
}

/**
 * @param {Schema} schema Of an object.
 * @param {Settings} values
 * @param {(values: Settings) => void} set
 * @param {Schema} [root]
 * @returns {View}
 */
export function form(schema, values, set, root = schema) {
  const known = resolve(schema, root).properties ?? {};
  // What the schema does not name can still be edited, as JSON.
  const keys = [...new Set([...(schema.required ?? []), ...Object.keys(known), ...Object.keys(values)])];
  return keys.map((key) => {
    const own = resolve(known[key] ?? {}, root);
    const setOwn = (/** @type {Json | undefined} */ value) => {
      const rest = Object.fromEntries(Object.entries(values).filter(([other]) => other !== key));
      set(value === undefined ? rest : { ...values, [key]: value });
    };
    const hint = (own.description ?? "").split("`").map((text, at) => (at % 2 ? html`<code>${text}</code>` : text));
    return html`<div class="setting">${field(key, own, values[key], setOwn, root)}<p class="hint">${hint}</p></div>`;
  });
}

/**
 * @param {string} key
 * @param {Schema} schema
 * @param {Json | undefined} value
 * @param {Setter} set
 * @param {Schema} root
 * @returns {View}
 */
function field(key, schema, value, set, root) {
  const choices = choicesOf(schema);
  const typed = (/** @type {(text: string) => Json} */ parse) => (/** @type {Event} */ event) =>
    set(valueOf(event).trim() ? parse(valueOf(event)) : undefined);
  const labelled = (/** @type {View} */ input) => html`<label class="field"><span>${key}</span>${input}</label>`;
  if (choices) return select(key, [["", "(default)"], ...choices], String(value ?? ""), (choice) => set(choice || undefined));
  if (schema.type === "boolean") return check(key, Boolean(value ?? schema.default), set);
  if (schema.type === "string" || schema.type === "number" || schema.type === "integer") {
    const parse = (/** @type {string} */ text) => (schema.type === "string" || Number.isNaN(Number(text)) ? text : Number(text));
    if (String(value).includes("\n")) return labelled(html`<textarea rows="4" .value=${String(value)} @change=${typed(parse)}></textarea>`);
    return labelled(html`<input .value=${String(value ?? "")} placeholder=${String(schema.default ?? "")} @change=${typed(parse)} />`);
  }
  const items = resolve(schema.items ?? {}, root);
  if (schema.type === "array" && (value === undefined || Array.isArray(value))) {
    const members = choicesOf(items);
    if (members) return several(key, members, value, set);
    if (items.properties) return rows(key, items, /** @type {Settings[]} */ (value ?? []), set, root);
    if (items.type === "string") {
      const lines = typed((text) => text.split("\n").filter((line) => line.trim()));
      return labelled(html`<textarea rows="2" placeholder="One on each line" .value=${value?.join("\n") ?? ""} @change=${lines}></textarea>`);
    }
  }
  if (schema.properties && typeof value !== "string") {
    return html`<fieldset><legend>${key}</legend>${form(schema, /** @type {Settings} */ (value ?? {}), set, root)}</fieldset>`;
  }
  const json = value === undefined ? "" : JSON.stringify(value);
  return labelled(html`<textarea rows="1" placeholder="JSON" .value=${json} @change=${typed(parseOrKeep)}></textarea>`);
}

/**
 * Text that is no JSON is sent as it is, so that the plugin's schema says what is wrong.
 * @param {string} text
 * @returns {Json}
 */
function parseOrKeep(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {string} label
 * @param {boolean} isOn
 * @param {(isOn: boolean) => void} set
 */
const check = (label, isOn, set) =>
  html`<label class="check"><input type="checkbox" .checked=${isOn} @change=${() => set(!isOn)} />${label}</label>`;

/**
 * @param {string} key
 * @param {string[]} choices
 * @param {Json[] | undefined} chosen
 * @param {Setter} set
 */
function several(key, choices, chosen, set) {
  const toggle = (/** @type {string} */ choice) => (/** @type {boolean} */ isOn) => {
    const now = choices.filter((other) => (other === choice ? isOn : chosen?.includes(other)));
    set(now.length ? now : undefined);
  };
  return html`<fieldset class="choices">
    <legend>${key} ${chosen ? nothing : html`<small>none ticked, so the default applies</small>`}</legend>
    ${choices.map((choice) => check(choice, chosen?.includes(choice) ?? false, toggle(choice)))}
  </fieldset>`;
}

/**
 * @param {string} key
 * @param {Schema} schema Of one item.
 * @param {Settings[]} items
 * @param {Setter} set
 * @param {Schema} root
 */
function rows(key, schema, items, set, root) {
  const row = (/** @type {Settings} */ item, /** @type {number} */ at) =>
    html`<fieldset class="item">
      <legend>${key} ${at + 1}</legend>
      ${form(schema, item, (changed) => set(items.with(at, changed)), root)}
      <button class="quiet" @click=${() => set(items.toSpliced(at, 1))}>Remove</button>
    </fieldset>`;
  return html`${items.map(row)}<button @click=${() => set([...items, {}])}>Add to ${key}</button>`;
}
