// A host for an MCP App, on the official bridge. The test relays its tool calls to the server.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.opened = [];

window.showApp = async ({ page, input, result, theme }) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.title = "The app";
  frame.style = `width: 100%; border: 0; color-scheme: ${theme}`;
  const capabilities = { openLinks: {}, serverTools: {} };
  const bridge = new AppBridge(null, { name: "tests", version: "1" }, capabilities, { hostContext: { theme } });
  bridge.oncalltool = (call) => window.relayCall(call.name, call.arguments);
  bridge.onopenlink = async ({ url }) => (window.opened.push(url), {});
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  // What the specification has a host allow.
  const from = `data: ${page._meta.ui.csp.resourceDomains.join(" ")}`;
  const policy = `default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src ${from}; media-src ${from}`;
  frame.srcdoc = page.text.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${policy}">`);
  window.bridge = bridge;
};
