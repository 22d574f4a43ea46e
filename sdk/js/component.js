// The exports that componentize-js looks for. A plugin re-exports them all.
/// <reference path="./host.d.ts" />

import { ask, declare, flag, get } from "baluster:plugin/call@0.1.2";
import { ending, options, texts, toolUses, tools } from "baluster:plugin/conversation@0.1.2";
import { send } from "baluster:plugin/http@0.1.2";
import { log } from "baluster:plugin/logging@0.1.2";
import { SettingsError, allow, link } from "./baluster.js";
import { toBytes } from "./offsets.js";

/** @import { Edit, File, Hooks, Piece, Plugin, Segment, ToolCall, Verdict } from "./baluster.js" */
/** @typedef {Omit<Segment, "index">} HostSegment */

link.fact = get;
link.flag = flag;
link.log = log;
link.texts = () => numbered(texts());
link.toolUses = toolUses;
link.tools = () => tools().map((tool) => ({ ...tool, schema: JSON.parse(tool.schema) }));
link.options = () => JSON.parse(options());
link.ending = () => JSON.parse(ending() ?? "null") ?? undefined;
link.send = send;

const INTERFACES = new Map([
  ["redact", "request-redactor"],
  ["checkRequest", "request-guardrail"],
  ["checkAnswer", "answer-guardrail"],
  ["judgeTool", "tool-policy"],
  ["checkToolCall", "tool-call-guardrail"],
  ["extract", "extractor"],
]);

/**
 * The host calls only the hooks that `configure` found.
 * @type {Required<Hooks>}
 */
let hooks;

/** @returns {Plugin<unknown>} */
function defined() {
  if (!link.plugin) throw new Error("plugin.js does not call definePlugin");
  return link.plugin;
}

/** @param {unknown} error */
function explain(error) {
  return error instanceof Error ? `${error}\n${error.stack}` : String(error);
}

/**
 * The bindings take a thrown string for the hook's error, and trap on an `Error`.
 * @template T
 * @param {() => T} hook
 * @returns {T}
 */
function reported(hook) {
  try {
    return hook();
  } catch (error) {
    throw explain(error);
  }
}

/**
 * @param {HostSegment[]} segments
 * @returns {Segment[]}
 */
function numbered(segments) {
  return segments.map((segment, index) => ({ ...segment, index }));
}

/**
 * @param {Edit[]} edits
 * @param {HostSegment[]} segments
 */
function inBytes(edits, segments) {
  /** @type {number[][]} */
  const indexes = segments.map(() => []);
  for (const { segment, start, end } of edits) indexes[segment].push(start, end);
  const offsets = segments.map(({ text }, segment) => toBytes(text, indexes[segment]));
  return edits.map((edit) => {
    const at = offsets[edit.segment];
    return { ...edit, start: at.get(edit.start), end: at.get(edit.end) };
  });
}

/** @param {Verdict} verdict */
function checked(verdict) {
  if (verdict?.tag === "allow" || verdict?.tag === "block") return verdict;
  if (verdict?.tag === "ask") {
    ask();
    return { tag: "block", val: verdict.val };
  }
  throw new TypeError(`the hook returned ${verdict}; return allow() or block(rule, reason)`);
}

export const lifecycle = {
  describe() {
    const { name, version, settingsSchema = { additionalProperties: false } } = defined();
    return { name, version, settingsSchema: JSON.stringify(settingsSchema) };
  },

  /** @param {string} settings */
  configure(settings) {
    try {
      hooks = /** @type {Required<Hooks>} */ (defined().configure(JSON.parse(settings)));
      const given = Object.entries(hooks).filter(([, hook]) => hook);
      const active = given.map(([name]) => {
        // A misspelled hook would otherwise guard nothing, in silence.
        const known = INTERFACES.get(name);
        if (known) return known;
        throw new TypeError(`${name} is not one of ${[...INTERFACES.keys()].join(", ")}`);
      });
      if (active.length === 0) throw new TypeError("configure must return an object of hooks");
      if (defined().readsRestored) declare("reads-restored");
      if (defined().judgesMessagesAlone) declare("judges-messages-alone");
      if (defined().trigger) declare(`trigger:${defined().trigger}`);
      return { hooks: active, reading: defined().reading ?? "whole" };
    } catch (error) {
      throw error instanceof SettingsError ? error.faults : [explain(error)];
    }
  },
};

export const requestRedactor = {
  /** @param {HostSegment[]} segments */
  redact: (segments) => reported(() => inBytes([...hooks.redact(numbered(segments))], segments)),
};

export const requestGuardrail = {
  /** @param {HostSegment[]} segments */
  checkRequest: (segments) => reported(() => checked(hooks.checkRequest(numbered(segments)))),
};

export const answerGuardrail = {
  /** @param {({ segment: HostSegment } & Omit<Piece, keyof Segment>)[]} pieces */
  checkAnswer: (pieces) =>
    reported(() => {
      const edits = [];
      const holds = [];
      for (const [index, { segment, ...place }] of pieces.entries()) {
        const result = hooks.checkAnswer({ ...segment, ...place, index });
        if (result?.tag === "block") return { verdict: result, edits: [], holds: [] };
        if (result?.tag !== "review") {
          throw new TypeError(`the hook returned ${result}; return review() or block(rule, reason)`);
        }
        for (const edit of result.edits) edits.push(edit);
        if (result.holdFrom !== undefined) {
          const offset = toBytes(segment.text, [result.holdFrom]).get(result.holdFrom);
          holds.push({ piece: index, offset });
        }
      }
      const segments = pieces.map(({ segment }) => segment);
      return { verdict: allow(), edits: inBytes(edits, segments), holds };
    }),
};

export const toolPolicy = {
  /**
   * @param {{ name: string, executor: string }[]} tools
   * @param {HostSegment[]} segments
   */
  judgeTools: (tools, segments) =>
    reported(() => {
      const request = numbered(segments);
      return tools.map(({ name, executor }) => {
        const decision = hooks.judgeTool({ name, runByProvider: executor !== "client" }, request);
        if (["allow", "confirm", "deny"].includes(decision)) return decision;
        throw new TypeError(`the hook returned ${decision}; return "allow", "confirm" or "deny"`);
      });
    }),
};

export const toolCallGuardrail = {
  /** @param {ToolCall} call */
  checkToolCall: (call) => reported(() => checked(hooks.checkToolCall(call))),
};

export const extractor = {
  /** @param {File} file */
  extract: (file) =>
    reported(() => {
      const found = hooks.extract(file);
      if (found === undefined) return { tag: "unknown" };
      if (["read", "unreadable"].includes(found?.tag)) return found;
      throw new TypeError("return contents(texts), unreadable(reason) or undefined");
    }),
};
