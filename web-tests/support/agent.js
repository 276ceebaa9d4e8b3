// An agent's first message, for registrations that no real agent sends.

/** @import { Dashboard } from "./dashboard.js" */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";

/** Resolves once the dashboard has answered.
 * @param {Dashboard} dashboard @param {string} host @param {object} payload Under 90 bytes. */
export async function register(dashboard, host, payload) {
  const headers = {
    authorization: `Bearer ${fs.readFileSync(dashboard.enrolmentTokenFile, "utf8").trim()}`,
    "x-nixfleet-host": host,
    "x-nixfleet-credential": randomBytes(16).toString("hex"),
    connection: "upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": randomBytes(16).toString("base64"),
  };
  const [, socket] = await once(http.get(`${dashboard.url}/api/v1/agent`, { headers }), "upgrade");
  // Node 20 has no WebSocket. This is one short text frame, with a mask that changes nothing.
  const text = Buffer.from(JSON.stringify({ type: "register", payload }));
  socket.write(Buffer.from([0x81, 0x80 | text.length, 0, 0, 0, 0, ...text]));
  await once(socket, "data");
  socket.destroy();
}
