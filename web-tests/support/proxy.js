import { once } from "node:events";
import http from "node:http";
import net from "node:net";

/**
 * A reverse proxy that serves one upstream below `prefix`, and answers 404 to anything else.
 * @param {string} prefix
 */
export async function startProxy(prefix) {
  /** @type {string[]} */
  const strays = [];
  const proxy = { url: "", upstream: "", strays, close };
  /** @param {string} [url] */
  const inner = (url = "") =>
    url.startsWith(`${prefix}/`) ? url.slice(prefix.length) : void strays.push(url);

  const server = http.createServer((request, response) => {
    const path = inner(request.url);
    if (!path) return void response.writeHead(404).end();
    const { method, headers } = request;
    const onward = http.request(proxy.upstream + path, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    onward.on("error", () => response.destroy());
    request.pipe(onward);
  });

  server.on("upgrade", (request, client) => {
    const { hostname, port } = new URL(proxy.upstream);
    const upstream = net.connect(Number(port), hostname);
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${inner(request.url)} HTTP/1.1\r\n${headers.join("")}\r\n`);
    upstream.on("error", () => client.destroy());
    client.on("error", () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });

  function close() {
    server.close();
    server.closeAllConnections();
  }

  await once(server.listen(0, "127.0.0.1"), "listening");
  proxy.url = `http://127.0.0.1:${/** @type {net.AddressInfo} */ (server.address()).port}${prefix}`;
  return proxy;
}
