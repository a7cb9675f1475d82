// The official TypeScript client, steered over standard input and output.
// Each line in is a command, and each line out is an event.
// It signs in with OAuth, unless the variable STUDIO_KEY holds a key.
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

const key = process.env.STUDIO_KEY;
const credential = key ? { requestInit: { headers: { Authorization: `Bearer ${key}` } } } : { authProvider };

// Returns a call's progress. After cancelling it stays connected until it hears a line.
async function follow(client, { tool, args, cancel }) {
  const reports = [];
  const abort = new AbortController();
  const onprogress = ({ progress, total }) => {
    reports.push([progress, total]);
    if (cancel) abort.abort();
  };
  try {
    await client.callTool({ name: tool, arguments: args }, { onprogress, signal: abort.signal });
  } catch (error) {
    if (!abort.signal.aborted) throw error;
    say({ cancelled: true });
    await hear();
  }
  return reports;
}

async function carryOut(client, command) {
  const call = (name, args) => client.callTool({ name, arguments: args });
  if (command.follow) return follow(client, command.follow);
  if (command.tool) return (await call(command.tool, command.args)).structuredContent;
  // Listed first, since only then does it check results against their output schemas.
  const { tools } = await client.listTools();
  if (!command.calls) return tools.map((each) => (command.definitions ? each : each.name));
  const results = [];
  for (const [name, args] of command.calls) results.push(await call(name, args));
  return results;
}

async function perform(command) {
  const transport = new StreamableHTTPClientTransport(new URL(endpoint), credential);
  const client = new Client({ name: "typescript", version: "1" });
  try {
    await client.connect(transport);
    return await carryOut(client, command);
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    say({ authorize: String(kept.authorizationUrl) });
    await transport.finishAuth(new URL(await hear()).searchParams);
    return perform(command);
  } finally {
    await client.close();
  }
}

for (let command; (command = await hear()); ) {
  await perform(command).then((result) => say({ result }), (error) => say({ failed: String(error) }));
}
