// Peer: the TypeScript SDK, with our nine definitions compiled once and a token in memory.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";

const [definitions, port, token] = process.argv.slice(2);
const tools = JSON.parse(readFileSync(definitions)).map(({ name, inputSchema, outputSchema, ...rest }) => [
  name,
  { ...rest, inputSchema: fromJsonSchema(inputSchema), outputSchema: outputSchema && fromJsonSchema(outputSchema) },
]);

function answer() {
  const credits = { balance: 100, held: 0 };
  return { content: [{ type: "text", text: JSON.stringify(credits) }], structuredContent: credits };
}

// A stateless server in this SDK is made anew for each request.
function makeServer() {
  const server = new McpServer({ name: "peer", version: "1" });
  for (const [name, definition] of tools) server.registerTool(name, definition, answer);
  return server;
}

const modern = toNodeHandler(createMcpHandler(makeServer, { responseMode: "json" }));

// The handler's own fallback always streams, and a JSON reply is faster.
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
