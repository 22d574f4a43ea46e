// Write a Baluster plugin in JavaScript: one call to `definePlugin`.
//
// Every offset is an index into a string, as `match.index` gives it. Nothing here needs
// WebAssembly: component.js connects it to the host.

/**
 * One decoded text of a request or an answer. wit/types.wit lists the roles and kinds.
 * @typedef {object} Segment
 * @property {string} text
 * @property {string} role
 * @property {string} kind
 * @property {number} [message] The position of its message in the conversation.
 * @property {string} [key] For a string inside JSON, the nearest key above it.
 * @property {number} index Its position in the list that the hook received.
 */

/**
 * The part of an answer's text that has not been released yet. `context` came before it.
 * @typedef {Segment & { context: string, startsHere: boolean, moreFollows: boolean }} Piece
 */

/** @typedef {{ segment: number, start: number, end: number, rule: string, replacement: string }} Edit */
/** @typedef {{ tag: "block", val: { rule: string, reason: string } }} Block */
/** @typedef {{ tag: "ask", val: { rule: string, reason: string } }} Ask */
/** @typedef {{ tag: "allow" } | Block | Ask} Verdict */
/** @typedef {{ bytes: Uint8Array, mediaType: string, name: string }} File */
/** @typedef {{ texts: string[], attachments: File[], pictures: File[] }} Contents */
/** @typedef {{ tag: "read", val: Contents } | { tag: "unreadable", val: string }} Extraction */
/** @typedef {{ tag: "review", edits: Iterable<Edit>, holdFrom?: number }} Review */
/** @typedef {{ name: string, runByProvider: boolean }} Tool */
/** @typedef {{ name: string, arguments: string }} ToolCall */
/** @typedef {"allow" | "confirm" | "deny"} Decision */
/** @typedef {{ id: string, name: string, arguments: string, output?: string }} ToolUse */
/** @typedef {{ name: string, description: string, schema: any }} ToolDefinition */
/** @typedef {{ finish: string, usage: Record<string, number> }} Ending */
/** @typedef {{ status: number, body: string }} Response */

/**
 * The hooks that some settings use. One that is left out is never called. None may be `async`.
 * @typedef {object} Hooks
 * @property {(segments: Segment[]) => Iterable<Edit>} [redact] Rewrites a request.
 * @property {(segments: Segment[]) => Verdict} [checkRequest] Judges the redacted request.
 * @property {(piece: Piece) => Review | Block} [checkAnswer] Judges an answer, streamed or not.
 * @property {(tool: Tool, segments: Segment[]) => Decision} [judgeTool] Judges an offered tool.
 * @property {(call: ToolCall) => Verdict} [checkToolCall] Judges a complete tool call.
 * @property {(file: File) => Extraction | undefined} [extract] Reads a file, if it knows its format.
 */

/**
 * @template Settings
 * @typedef {object} Plugin
 * @property {string} name
 * @property {string} version
 * @property {object} [settingsSchema] A JSON Schema. The host checks `[settings]` against it.
 * @property {"incremental" | "window" | "whole"} [reading] How `checkAnswer` reads a stream: by default, whole.
 * @property {boolean} [readsRestored] `checkAnswer` runs last, after masked values are put back.
 * @property {boolean} [judgesMessagesAlone] The edits of `redact` to a message depend on no other
 *   message, and on no clock, chance or file. The host then remembers them, and passes only new
 *   messages. `redact` finds the conversation empty.
 * @property {string} [trigger] A regular expression, in the syntax of Rust's `regex` crate, that some
 *   text must match for `redact` or `checkRequest` to do anything. The host may skip both otherwise.
 * @property {(settings: Settings) => Hooks} configure Runs once, at load. Do the slow work here.
 */

/** What component.js shares with this module. Outside a component, the defaults stand in. */
export const link = {
  /** @type {Plugin<any> | undefined} */
  plugin: undefined,
  /** @type {(name: string) => string | undefined} */
  fact: () => undefined,
  /** @type {() => Segment[]} */
  texts: () => [],
  /** @type {() => ToolUse[]} */
  toolUses: () => [],
  /** @type {() => ToolDefinition[]} */
  tools: () => [],
  /** @type {() => Record<string, any>} */
  options: () => ({}),
  /** @type {() => Ending | undefined} */
  ending: () => undefined,
  /** @type {(rule: string, score: number) => void} */
  flag: () => {},
  /** @type {(method: string, url: string, headers: [string, string][], body: string) => Response} */
  send: () => {
    throw new Error("only a component has an http grant; use `baluster plugin test`");
  },
  /** @type {(message: string) => void} */
  log: (message) => console.error(message),
};

/**
 * Makes this the plugin that the component exports.
 * @template Settings
 * @param {Plugin<Settings>} plugin
 * @returns {Plugin<Settings>}
 */
export function definePlugin(plugin) {
  link.plugin = plugin;
  return plugin;
}

/** Thrown by `configure` to refuse the settings. */
export class SettingsError extends Error {
  /** @param {string[]} faults Each in the form `key: problem`. */
  constructor(...faults) {
    super(faults.join("\n"));
    this.faults = faults;
  }
}

/**
 * Replaces `segment.text.slice(start, end)`. With `start` equal to `end`, it inserts.
 * @param {Segment} segment
 * @param {number} start
 * @param {number} end
 * @param {string} rule A fixed name of letters, digits and `_-.:/[]`.
 * @param {string} replacement
 * @returns {Edit}
 */
export function edit(segment, start, end, rule, replacement) {
  return { segment: segment.index, start, end, rule, replacement };
}

/**
 * The call goes on.
 * @returns {Verdict}
 */
export function allow() {
  return { tag: "allow" };
}

/**
 * The call ends. Neither argument may quote the inspected text.
 * @param {string} rule
 * @param {string} reason
 * @returns {Block}
 */
export function block(rule, reason) {
  return { tag: "block", val: { rule, reason } };
}

/**
 * A tool call goes on if a person approves it. From any other hook, this is a block.
 * @param {string} rule
 * @param {string} reason
 * @returns {Ask}
 */
export function ask(rule, reason) {
  return { tag: "ask", val: { rule, reason } };
}

/**
 * What a file holds. wit/hooks.wit says how the host treats the files inside it.
 * @param {string[]} texts
 * @param {{ attachments?: File[], pictures?: File[] }} [inside]
 * @returns {Extraction}
 */
export function contents(texts, { attachments = [], pictures = [] } = {}) {
  return { tag: "read", val: { texts, attachments, pictures } };
}

/**
 * The words follow "the file", and name the cause and the fix: "is locked; unlock it".
 * @param {string} reason
 * @returns {Extraction}
 */
export function unreadable(reason) {
  return { tag: "unreadable", val: reason };
}

/**
 * Lets a piece through with these edits, but for the text from `holdFrom` on.
 * @param {{ edits?: Iterable<Edit>, holdFrom?: number }} [result]
 * @returns {Review}
 */
export function review({ edits = [], holdFrom } = {}) {
  return { tag: "review", edits, holdFrom };
}

/**
 * A piece's text without a last word that may still grow. If no match holds white space, search
 * this and hold back from its length.
 * @param {Piece} piece
 * @returns {string}
 */
export function settled({ text, moreFollows }) {
  let end = text.length;
  while (moreFollows && end > 0 && text[end - 1].trim()) end -= 1;
  return text.slice(0, end);
}

/**
 * Looks up `model`, `provider`, `caller`, `prompt-name`, `prompt-version` or `attribute:NAME`.
 * @param {string} name
 * @returns {string | undefined}
 */
export function fact(name) {
  return link.fact(name);
}

/**
 * The request's texts, in the order that the model reads them. JSON is not taken apart. A plugin
 * with a network grant gets these, and the rest of the call, as the provider does.
 * @returns {Segment[]}
 */
export function texts() {
  return link.texts();
}

/**
 * The calls in the request's history, then those of this answer that have passed. Each has its
 * result as `output`, if it has been run. A result without its call has an empty name.
 * @returns {ToolUse[]}
 */
export function toolUses() {
  return link.toolUses();
}

/**
 * The tools that the client has described to the model.
 * @returns {ToolDefinition[]}
 */
export function tools() {
  return link.tools();
}

/**
 * `api`, `stream`, `json`, `max_output_tokens`, and the API's own, such as `temperature`.
 * @returns {Record<string, any>}
 */
export function options() {
  return link.options();
}

/**
 * How the answer ended. A stream has none until its last text or tool call is judged.
 * @returns {Ending | undefined}
 */
export function ending() {
  return link.ending();
}

/**
 * Reports a finding and lets the call go on. A rule is reported once, with its highest score.
 * @param {string} rule
 * @param {number} [score]
 */
export function flag(rule, score = 1) {
  link.flag(rule, score);
}

/**
 * Calls an origin in the `http` grant, and waits. Throws if there is no response.
 * @param {string} method
 * @param {string} url
 * @param {Record<string, string>} [headers]
 * @param {string} [body]
 * @returns {Response}
 */
export function send(method, url, headers = {}, body = "") {
  return link.send(method, url, Object.entries(headers), body);
}

/**
 * Writes a note that the `baluster plugin` commands show. Unlike `console.log`, it opens nothing.
 * @param {string} message
 */
export function log(message) {
  link.log(message);
}
