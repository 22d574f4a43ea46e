// The plugins in force, and a draft of one of them.

import { ask, messageOf, parameter } from "./api.js";
import { currentDraft, keepDraft } from "./draft.js";
import { form } from "./form.js";
import { alert, badge, empty, facts, select } from "./parts.js";
import { html, nothing } from "./vendor/lit-html.js";

/** @param {Page} page */
export function plugins(page) {
  const all = page.deployment.plugins;
  const wanted = parameter("name") || currentDraft()?.plugin;
  const plugin = all.find(({ name }) => name === wanted) ?? all[0];
  if (!plugin) {
    const advice = html`Run <code>baluster init</code>, or put a plugin's file in the plugin directory.`;
    return page.show(html`<h1>Plugins</h1>${empty("No plugin is loaded", advice)}`);
  }
  const live = { plugin: plugin.name, mode: plugin.mode, settings: plugin.settings };
  const ownDraft = () => (currentDraft()?.plugin === plugin.name ? currentDraft() : null);
  /** @type {{ toml: string | null, faults: string[] } | undefined} */
  let checked;
  let [attempt, copied] = [new AbortController(), ""];

  /** @param {Draft | null} draft */
  function edit(draft) {
    keepDraft(JSON.stringify(draft) === JSON.stringify(live) ? null : draft);
    check();
  }

  async function check() {
    attempt.abort();
    const [{ signal }, draft] = [(attempt = new AbortController()), ownDraft()];
    [checked, copied] = [undefined, ""];
    show();
    if (!draft) return;
    const failed = (/** @type {unknown} */ error) => ({ toml: null, faults: [messageOf(error)] });
    const result = await ask("draft", signal, draft).catch(failed);
    if (!signal.aborted) checked = result;
    show();
  }

  async function copy() {
    // Over plain HTTP from another machine, a browser has no clipboard.
    const writing = navigator.clipboard?.writeText(checked?.toml ?? "") ?? Promise.reject();
    copied = await writing.then(() => "Copied.", () => "Select the text, and copy it.");
    show();
  }

  function outcome() {
    const other = currentDraft()?.plugin;
    if (!ownDraft()) {
      const replaces = other ? ` That replaces your draft of ${other}.` : "";
      return html`<p>Change a setting to start a draft.${replaces} The deployment stays as it is.</p>`;
    }
    const discard = html`<button class="quiet" @click=${() => edit(null)}>Discard</button>`;
    if (!checked) return html`<p role="status">Loading the draft into a sandbox…</p>`;
    if (checked.faults.length) return html`${alert(checked.faults.map((fault) => html`<p>${fault}</p>`))}${discard}`;
    return html`<p class="hint">To roll it out, save this as <code>${plugin.name}.toml</code> in the plugin directory.</p>
      <pre class="final">${checked.toml}</pre>
      ${checked.toml?.includes("(hidden)") ? html`<p class="notice">Put the real values back where it says (hidden).</p>` : nothing}
      <p class="actions">
        <a class="button primary" href="/playground">Compare in the playground</a>
        <button @click=${copy}>Copy the TOML</button> ${discard} <small role="status">${copied}</small>
      </p>`;
  }

  function show() {
    const draft = ownDraft() ?? live;
    const tab = (/** @type {LoadedPlugin} */ { name, mode }) =>
      html`<a href="/plugins?${new URLSearchParams({ name })}" aria-current=${name === plugin.name ? "true" : "false"}>
        <span>${name}</span>${currentDraft()?.plugin === name ? badge("flag", "draft") : badge(mode)}
      </a>`;
    const editor = plugin.schema
      ? html`<div class="grid">
          <section class="card" aria-label="Settings">
            <h2>Settings</h2>
            <div class="setting">
              ${select("mode", ["enforce", "monitor", "off"], draft.mode, (mode) => edit({ ...draft, mode }))}
              <p class="hint">A monitor records what it would do, and changes nothing.</p>
            </div>
            ${form(plugin.schema, draft.settings, (settings) => edit({ ...draft, settings }))}
          </section>
          <section class="card draft sticky" aria-label="Draft"><h2>Draft</h2>${outcome()}</section>
        </div>`
      : html`<p class="hint">This plugin is the host's own code, and has no settings.</p>`;
    page.show(
      html`<div class="heading"><h1>Plugins</h1></div>
        <div class="sided">
          <nav class="card list" aria-label="Plugins, in the order that they run">${all.map(tab)}</nav>
          <div>${summary(plugin)}${editor}</div>
        </div>`,
    );
  }

  check();
}

/** @param {Scope} scope */
function describe({ callers, models, attributes = {} }) {
  const pairs = Object.entries(attributes).map(([name, value]) => `${name} is ${value}`);
  const lists = [callers && `the caller is ${callers.join(" or ")}`, models && `the model is ${models.join(" or ")}`];
  return [...lists, ...pairs].filter(Boolean).join(" and ");
}

/** @param {LoadedPlugin} plugin */
function summary(plugin) {
  const { when, unless, origins, folders } = plugin;
  const grants = [...origins.map((origin) => `calls ${origin}`), ...folders.map((folder) => `reads ${folder}`)];
  return html`<section class="card" aria-label="Summary">
    <h2>${plugin.name} <small>${plugin.component}</small></h2>
    ${facts([
      ["Hooks", plugin.hooks.join(", ") || "None is active with these settings"],
      ["Runs", `${when ? `When ${describe(when)}` : "On every call"}${unless ? `, unless ${describe(unless)}` : ""}`],
      ["Grants", plugin.digest && (grants.join(", ") || "No files and no network")],
      ["If it fails", plugin.skipped_on_error || plugin.mode === "monitor" ? "The call goes on without it" : "The call fails"],
      ["Masks", plugin.restores ? "Are restored in the answer" : ""],
      ["Reply", plugin.reply],
      ["Digest", plugin.digest && html`<code>${plugin.digest}</code>`],
      ["Policy", plugin.policy && html`<code>${plugin.policy}</code>`],
    ])}
  </section>`;
}
