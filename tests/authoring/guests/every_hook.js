// Uses the parts of the JavaScript helper that its template does not. every_hook.toml has the cases.

import * as baluster from "./vendor/baluster.js";

export * from "./vendor/component.js";

const { allow, block, edit } = baluster;

baluster.definePlugin({
  name: "every-hook",
  version: "0.1.0",
  settingsSchema: { properties: { fault: { type: "string" } } },
  reading: "incremental",

  /** @param {{ fault?: string }} settings */
  configure({ fault }) {
    if (fault === "refuse") throw new baluster.SettingsError("fault: one", "fault: two");
    if (fault === "crash") throw new Error("no start");
    console.log("printed in configure");
    return {
      *redact(segments) {
        for (const segment of segments) {
          if (segment.text === "outside") yield edit(segment, 0, 99, "far", "");
          for (const { index, 0: found } of segment.text.matchAll(/🦀+/gu)) {
            yield edit(segment, index, index + found.length, "crab", segment.role);
          }
        }
      },
      checkRequest(segments) {
        for (const { text } of segments) {
          baluster.log("logged in a hook");
          if (text.startsWith("crash")) throw new Error(text);
          if (text === "forget") return /** @type {any} */ (undefined);
        }
        return baluster.fact("caller") === "guest" ? block("guest", "no guests") : allow();
      },
      checkAnswer(piece) {
        const text = baluster.settled(piece);
        if (text.split(" ").includes("stop")) return block("stop", "it says stop");
        return baluster.review({ holdFrom: text.length });
      },
      judgeTool: ({ name, runByProvider }) =>
        runByProvider ? "deny" : name === "delete" ? "confirm" : "allow",
      checkToolCall: (call) =>
        call.arguments.includes('"/"') ? block("root", "it is the root") : allow(),
    };
  },
});
