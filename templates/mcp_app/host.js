// JSON-RPC with the host, by the MCP Apps protocol of 2026-01-26.

const pending = new Map();
const handlers = {};
let lastId = 0;

const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function request(method, params) {
  return new Promise((resolve, reject) => {
    pending.set(++lastId, { resolve, reject });
    post({ id: lastId, method, params });
  });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (data.method) {
    handlers[data.method]?.(data.params ?? {});
    if (!("id" in data)) return;
    const known = data.method === "ping" || data.method in handlers;
    post(known ? { id: data.id, result: {} } : { id: data.id, error: { code: -32601, message: "Method not found" } });
  } else {
    const waiting = pending.get(data.id);
    pending.delete(data.id);
    if (data.error) waiting?.reject(new Error(data.error.message));
    else waiting?.resolve(data.result);
  }
});

function takeLook({ theme, styles }) {
  const root = document.documentElement.style;
  if (theme) root.colorScheme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) root.setProperty(name, value);
}
handlers["ui/notifications/host-context-changed"] = takeLook;

// Returns what the host can do.
async function connect() {
  const { hostCapabilities, hostContext } = await request("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: "scope-studio", version: document.body.dataset.version },
    appCapabilities: {},
  });
  takeLook(hostContext ?? {});
  post({ method: "ui/notifications/initialized" });
  new ResizeObserver(() =>
    post({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.offsetHeight) } }),
  ).observe(document.body);
  return hostCapabilities ?? {};
}
