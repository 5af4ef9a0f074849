// A DSH plugin that only reports which of the features that contextui needs are missing.

import { writeFileSync } from "node:fs";

const METHODS = {
  commands: ["find", "register"],
  llm: ["resolveModelInfo", "stream"],
  sessions: ["flush"],
  tokenMeter: ["measure"],
  tools: ["get", "register", "restrict"],
};
const SESSION_METHODS = ["append", "deriveEventMessage", "eventAt", "requestContext", "requestHeader"];
// Earlier logs have other shapes for tool results and checkpoints.
const LOG_FORMAT = "session log format 4";

export const name = "contextui-probe";

export function apply(ctx, { report }) {
  const missing = new Set(["session.surface", LOG_FORMAT]);
  const expect = (owner, methods) => {
    for (const method of methods) missing.add(`${owner}.${method}`);
    return (found) => {
      for (const method of methods) if (found[method]) missing.delete(`${owner}.${method}`);
    };
  };

  for (const [service, methods] of Object.entries(METHODS)) {
    const check = expect(service, methods);
    ctx.inject([service], (scope) => check(scope[service]));
  }
  const checkSession = expect("session", SESSION_METHODS);
  ctx.inject(["sessions"], ({ sessions }) => {
    const session = sessions.create();
    checkSession(session);
    if (session.surface?.nodes) missing.delete("session.surface");
    if (session.header.version >= 4) missing.delete(LOG_FORMAT);
  });
  // A service that never comes gives no event, so the answer is whatever holds at the end.
  process.on("exit", () => writeFileSync(report, JSON.stringify([...missing])));
}
