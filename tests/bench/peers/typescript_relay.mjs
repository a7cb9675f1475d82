// Peer: a relay on the TypeScript SDK, with a token in memory, the list read once and one client.
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";

const [upstream, port, token] = process.argv.slice(2);
const about = { name: "peer", version: "1" };
const client = new Client(about);
// Each request would otherwise leave a listener on the transport's one signal, which slows it.
const unwatched = (url, request) => fetch(url, { ...request, signal: undefined });
await client.connect(new StreamableHTTPClientTransport(new URL(upstream), { fetch: unwatched }));
const { tools } = await client.listTools();

// The low-level server, since the other would register 200 tools for each request.
function makeServer() {
  const server = new Server(about, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", ({ params }) =>
    client.request({ method: "tools/call", params: { name: params.name, arguments: params.arguments } }),
  );
  return server;
}

const modern = toNodeHandler(createMcpHandler(makeServer, { responseMode: "json" }));

async function handshakeEra(request, response, body) {
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  await makeServer().connect(transport);
  await transport.handleRequest(request, response, body);
}

createServer((request, response) => {
  if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
  const serve = request.headers["mcp-protocol-version"] >= "2026" ? modern : handshakeEra;
  let body = "";
  request.on("data", (chunk) => (body += chunk)).on("end", () => serve(request, response, JSON.parse(body)));
}).listen(port, "127.0.0.1");
