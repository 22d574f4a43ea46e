// The first screen: what the guardrails have done lately.

import { follow, link, parameter } from "./api.js";
import "./chart.js";
import * as parts from "./parts.js";
import { html, nothing } from "./vendor/lit-html.js";

const { badge, duration, number, table } = parts;

/** @type {{ key: keyof Counts, label: string, filter: Record<string, string> }[]} */
const FIGURES = [
  { key: "calls", label: "Calls", filter: {} },
  { key: "blocked", label: "Blocked", filter: { outcome: "blocked" } },
  { key: "masked", label: "Masked", filter: { action: "mask" } },
  { key: "flagged", label: "Flagged", filter: { action: "flag" } },
  { key: "errors", label: "Errors", filter: { outcome: "error" } },
  { key: "tokens", label: "Tokens", filter: {} },
];

/** @param {Record<string, string>} filter */
const toCalls = (filter) => link({ range: parameter("range") || "24h", ...filter }, "/calls");

/** @param {Page} page */
export function overview(page) {
  const ranges = /** @type {[string, string][]} */ ([
    ["1h", "1 hour"],
    ["", "24 hours"],
    ["7d", "7 days"],
    ["30d", "30 days"],
  ]);
  const frame = (/** @type {View} */ content, problem = "") =>
    page.show(
      html`<div class="heading">
          <h1>Overview</h1>
          <div class="filters">
            ${parts.chips(["plugin", "rule", "action"])} ${parts.commonFilters(page.deployment)}
            ${parts.filter("The last", "range", ranges)}
          </div>
        </div>
        ${parts.alert(problem)} ${content}`,
    );
  if (!page.deployment.has_log) return frame(parts.noLog);
  follow(`overview${location.search}`, page.signal, 5000, (/** @type {Overview | undefined} */ data, problem) =>
    frame(data ? html`${parts.logNotices(data.log)}${data.total.calls ? report(data) : silence(data.log)}` : nothing, problem),
  );
}

/** @param {LogStatus} log */
function silence(log) {
  if (log.progress < 1 || log.problem) return nothing;
  if (log.newest === null) return parts.noCalls;
  const last = new Date(log.newest * 1000).toLocaleString();
  return parts.empty("No calls match", html`The newest is from ${last}. Choose a longer time, or <a href="/calls">list all calls</a>.`);
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {View} content
 */
const card = (title, hint, content) =>
  html`<section class="card" aria-label=${title}><h2>${title}</h2><p class="hint">${hint}</p>${content}</section>`;

/** @param {Overview} data */
function report(data) {
  const { start, step, bars, total } = data;
  const figure = (/** @type {(typeof FIGURES)[number]} */ { key, label, filter }) =>
    html`<a class="card figure ${key}" href=${toCalls(filter)}>
      <span>${label}</span><b>${number(total[key])}</b>
      <small>${key === "calls" || key === "tokens" ? "\u00a0" : `${((100 * total[key]) / total.calls).toFixed(1)}% of calls`}</small>
    </a>`;
  const chart = (/** @type {(typeof FIGURES)[number]} */ { key, label }) => {
    const series = [{ label, tone: key, values: bars.map((counts) => counts[key]) }];
    return html`<section class="card">
      <h2>${label}</h2>
      <time-chart role="img" aria-label="${label} over time, ${total[key]} in all" .content=${{ start, step, series }}></time-chart>
    </section>`;
  };
  return html`<div class="figures">${FIGURES.map(figure)}</div>
    <div class="grid">${FIGURES.slice(0, 4).map(chart)}</div>
    <div class="grid">
      <div class="stack">
        ${card("Rules", "Choose a rule to chart it, or its number to see the calls.", rules(data.rules))}
        ${card("Plugins", "Time for each call, over all callers and models.", plugins(data.plugins))}
      </div>
      <div class="stack">
        ${card("Callers", "", ranking("caller", data.callers))} ${card("Models", "", ranking("model", data.models))}
        ${card("Token budgets", "The tokens in this log, within each budget's window.", budgets(data.budgets))}
      </div>
    </div>
    ${parts.logFootnote(data.log)}`;
}

/** @param {Overview["rules"]} all */
function rules(all) {
  if (!all.length) return html`<p>No plugin has found anything in these calls.</p>`;
  const rows = all.map(({ plugin, rule, action, monitored, calls }) => [
    html`<a href=${link({ plugin, rule, action })}>${rule}</a>`,
    plugin,
    badge(action, action, monitored),
    html`<a href=${toCalls({ plugin, rule, action })}>${number(calls)}</a>`,
  ]);
  return table(["Rule", "Plugin", "Action", "#Calls"], rows);
}

/**
 * @param {"caller" | "model"} filter
 * @param {Overview["callers"]} all
 */
function ranking(filter, all) {
  const rows = all.map(({ name, counts }) => [
    name ? html`<a href=${link({ [filter]: name })}>${name}</a>` : html`<i>none</i>`,
    ...[counts.calls, counts.blocked, counts.masked, counts.flagged, counts.tokens].map(number),
  ]);
  return table(["Name", "#Calls", "#Blocked", "#Masked", "#Flagged", "#Tokens"], rows);
}

/** @param {Overview["plugins"]} all */
function plugins(all) {
  if (!all.length) return html`<p>These records hold no times.</p>`;
  const rows = all.map(({ name, calls, median_us, p99_us, failures }) => [
    html`<a href="/plugins?${new URLSearchParams({ name })}">${name}</a>`,
    number(calls),
    duration(median_us),
    duration(p99_us),
    failures ? badge("fail", number(failures)) : "0",
  ]);
  return table(["Plugin", "#Calls", "#Median", "#99th percentile", "#Failures"], rows);
}

/** @param {Overview["budgets"]} all */
function budgets(all) {
  if (!all.length) return html`<p>No caller has one. Set <code>token_budget</code> in its entry.</p>`;
  return all.map(
    ({ caller, used, limit, window }) =>
      html`<div class="budget">
        <span>${caller}</span><span>${number(used)} of ${number(limit)} in ${window.replace(/(\d)([a-z]{3})/g, "$1 $2")}</span>
        <progress class=${used > 0.9 * limit ? "blocked" : ""} aria-label="Budget of ${caller}" max=${limit} value=${used}></progress>
      </div>`,
  );
}
