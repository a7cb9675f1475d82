// Runs oidc-provider on loopback, and prints its issuer. Any address signs in; those that start
// with "unverified" are reported so.
// Arguments: the folder that has node_modules, and the client's secret and redirect URI.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [folder, secret, redirectUri] = process.argv.slice(2);
const entry = createRequire(join(folder, "package.json")).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(entry));

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// Another site than 127.0.0.1 to a browser, so SameSite applies as it would for real.
const issuer = `http://localhost:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: [{ client_id: "studio", client_secret: secret, redirect_uris: [redirectUri] }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  cookies: { keys: [randomUUID()] },
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: !email.startsWith("unverified") }),
  }),
  // Its own pages load a font from the internet.
  features: { devInteractions: { enabled: false } },
  renderError: (context, problem) => (context.body = problem),
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    response.end(`<!doctype html><link rel="icon" href="data:,"><form method="post">
      <label>Account <input name="account"></label>
      <button>Allow</button><button name="refuse">Refuse</button></form>`);
    return;
  }
  const form = new URLSearchParams(await text(request));
  if (form.has("refuse")) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const accountId = form.get("account");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const protocol = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : protocol)(request, response),
);
console.log(issuer);
