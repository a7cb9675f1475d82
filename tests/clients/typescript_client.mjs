// The official TypeScript client, steered over standard input and output.
// Each line in is a command, and each line out is an event.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [endpoint, redirectUrl] = process.argv.slice(2);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const hear = async () => JSON.parse((await lines.next()).value ?? "null");
const say = (event) => console.log(JSON.stringify(event));

const kept = {};
const keep = (name) => (value) => void (kept[name] = value);
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "TypeScript client",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => kept.client,
  saveClientInformation: keep("client"),
  tokens: () => kept.tokens,
  saveTokens: keep("tokens"),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: keep("verifier"),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: keep("discovery"),
  invalidateCredentials: () => void delete kept.tokens,
  redirectToAuthorization: keep("authorizationUrl"),
};

async function perform({ tool, args }) {
  const transport = new StreamableHTTPClientTransport(new URL(endpoint), { authProvider });
  const client = new Client({ name: "typescript", version: "1" });
  try {
    await client.connect(transport);
    return tool ? (await client.callTool({ name: tool, arguments: args })).structuredContent : (await client.listTools()).tools.map((each) => each.name);
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    say({ authorize: String(kept.authorizationUrl) });
    await transport.finishAuth(new URL(await hear()).searchParams);
    return perform({ tool, args });
  } finally {
    await client.close();
  }
}

for (let command; (command = await hear()); ) {
  await perform(command).then((result) => say({ result }), (error) => say({ failed: String(error) }));
}
