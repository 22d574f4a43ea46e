// Masks badge numbers in requests and answers.

import { definePlugin, edit, review, settled } from "./vendor/baluster.js";

export * from "./vendor/component.js";

definePlugin({
  name: "my-plugin",
  version: "0.1.0",
  reading: "incremental",
  // The host then passes only new messages. Remove this if an edit can depend on another one.
  judgesMessagesAlone: true,
  settingsSchema: {
    properties: {
      prefix: {
        description: "The capital letters before a badge's number. The default is ST.",
        type: "string",
        pattern: "^[A-Z]+$",
      },
    },
    additionalProperties: false,
  },

  /** @param {{ prefix?: string }} settings */
  configure({ prefix = "ST" }) {
    const pattern = new RegExp(`\\b${prefix}-[0-9]{4,}`, "gu");

    /** @param {import("./vendor/baluster.js").Segment} segment */
    const mask = (segment) =>
      Array.from(segment.text.matchAll(pattern), ({ index, 0: found }) =>
        edit(segment, index, index + found.length, "badge", "[badge]"),
      );

    return {
      redact: (segments) => segments.flatMap(mask),
      // The last word of a stream may yet become a badge, so it is held back.
      checkAnswer: (piece) => review({ edits: mask(piece), holdFrom: settled(piece).length }),
    };
  },
});
