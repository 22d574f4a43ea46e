// Removes or blocks links in answers unless their host is listed. An injected instruction can
// otherwise make a model leak the conversation through the address of an image.

import { block, definePlugin, edit, review, settled } from "./vendor/baluster.js";

export * from "./vendor/component.js";

// The group is all that a browser could read as user, host and port. It may reach past the
// brackets and quotes at which the link seems to end.
const LINK =
  /(?:\b(?:https?|ftp|wss?):[/\\]*|\/\/+(?=[^\s/]{1,255}\.)|\b(?=www\.))(?=([^\s/?#]{1,300}))[^\s<>"`()[\]]+/giu;
const HOST = /^([a-z0-9.-]*[a-z0-9])(?::[0-9]+)?[.,;:!*_~'`)]*(?:$|[\]<>"])/;

/**
 * The host of a link, or nothing if browsers and renderers could disagree about it.
 * @param {string} authority
 * @returns {string | undefined}
 */
function hostOf(authority) {
  if (authority.length === 300 || authority.includes("@")) return undefined;
  return HOST.exec(authority.toLowerCase())?.[1];
}

definePlugin({
  name: "link-allow-list",
  version: "0.1.0",
  reading: "incremental",
  settingsSchema: {
    properties: {
      allow: {
        description: "Hosts to keep. *.example.org stands for every host under example.org.",
        type: "array",
        items: { type: "string", pattern: "^(\\*\\.)?[a-z0-9.-]+$" },
      },
      action: { description: "The default is remove.", enum: ["remove", "block"] },
    },
    additionalProperties: false,
  },

  /** @param {{ allow?: string[], action?: "remove" | "block" }} settings */
  configure({ allow = [], action = "remove" }) {
    /** @param {string | undefined} host */
    const listed = (host) =>
      allow.some((entry) => (entry[0] === "*" ? host?.endsWith(entry.slice(1)) : host === entry));

    return {
      checkAnswer(piece) {
        // A link holds no white space, and its last character can still change its host.
        const text = settled(piece);
        const edits = [...text.matchAll(LINK)]
          .filter((link) => !listed(hostOf(link[1])))
          .map(({ index, 0: link }) =>
            edit(piece, index, index + link.length, "unlisted-link", "[link removed]"),
          );
        if (action === "block" && edits.length > 0) {
          return block("unlisted-link", "the answer links to a host that is not listed");
        }
        return review({ edits, holdFrom: text.length });
      },
    };
  },
});
