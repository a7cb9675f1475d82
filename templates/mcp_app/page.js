// Shows what generate returned, and follows it with the tools that the credential has.

const STATUS = { reserved: "Waiting for your files", queued: "Waiting for its turn", completed: "Done", cancelled: "Cancelled and refunded", failed: "Failed and refunded" };
const part = (id) => document.getElementById(id);
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
let host = {};
let state = {};
let closed = false;

const may = (tool) => host.serverTools && document.body.dataset.tools.split(" ").includes(tool);
const underWay = () => ["reserved", "queued", "processing"].includes(state.status);
const openLink = (url) => request("ui/open-link", { url });

function complain(text) {
  Object.assign(part("problem"), { textContent: text, hidden: !text });
}

// Runs a step, and shows why if it fails.
const trying = (step) => async (...values) => {
  try {
    await step(...values);
  } catch (error) {
    part("progress").hidden = true;
    complain(error.message);
  }
};

function factsOf(result) {
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent ?? JSON.parse(result.content[0].text);
}

const call = (name, more) => request("tools/call", { name, arguments: { generationId: state.generationId, ...more } });

function show(facts) {
  state = { ...state, ...facts };
  if (state.title || state.modelId) part("title").textContent = state.title || state.modelId;
  part("status").textContent = STATUS[state.status] ?? `${state.progress ?? 0}% done`;
  part("progress").hidden = !underWay() || state.status === "reserved" || !may("wait_generation");
  if (state.progress) part("progress").value = state.progress;
  part("page").hidden = !(state.pageUrl && host.openLinks);
  if (state.status !== "reserved") part("inputs").replaceChildren();
  if (state.error) complain(state.error);
}

const asDataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });

function picker(name) {
  const input = element("input", { type: "file", accept: name === "audio" ? "audio/*" : "image/*" });
  input.onchange = trying(async () => {
    if (!input.files.length) return;
    complain("");
    input.disabled = true;
    try {
      const facts = factsOf(await call("upload_input", { input: name, imageBase64: await asDataUrl(input.files[0]) }));
      input.replaceWith("Received");
      if (state.status === "reserved") show(facts);
    } finally {
      Object.assign(input, { disabled: false, value: "" });
    }
  });
  const label = name[0].toUpperCase() + name.slice(1).replace(/[-_]/g, " ");
  return element("label", {}, element("span", {}, label), input);
}

function askForInputs() {
  const pickers = may("upload_input") ? state.awaitedInputs.map(picker) : [];
  // A host may limit the size of a call, and the page takes any file.
  const elsewhere = element("button", { onclick: trying(() => openLink(state.uploadUrl)) }, "Open the upload page");
  part("inputs").replaceChildren(...pickers, ...(state.uploadUrl && host.openLinks ? [elsewhere] : []));
}

// A link lasts 15 minutes, and a conversation far longer.
async function download(place) {
  if (may("download_output") && Date.parse(state.outputUrlExpiresAt) < Date.now() + 10_000) {
    show(factsOf(await call("download_output")));
  }
  await openLink(state.outputs[place].url);
}

function figure({ url, contentType, seconds }, place, preview) {
  const [kind, format] = contentType.split(/[/+]/);
  const still = preview && `data:${preview.mimeType};base64,${preview.data}`;
  const media = kind === "image"
    ? element("img", { src: still ?? url, alt: `Output ${place + 1}` })
    : element(kind, { src: url, controls: true, preload: "none", ...(still && { poster: still }) });
  const about = [state.outputs.length > 1 && place + 1, format.toUpperCase().replace("MPEG", "MP3"), seconds && `${seconds.toFixed(1)} s`];
  const open = element("button", { onclick: trying(() => download(place)), hidden: !host.openLinks }, "Open");
  return element("figure", {}, media, element("figcaption", {}, about.filter(Boolean).join(" · "), open));
}

function showOutputs(result) {
  const previews = result.content.filter((block) => block.type === "image");
  // If any has no preview, nothing says whose the others are.
  const matched = previews.length === state.outputs.length ? previews : [];
  part("outputs").replaceChildren(...state.outputs.map((output, place) => figure(output, place, matched[place])));
}

async function follow(result) {
  complain("");
  show(factsOf(result));
  if (state.status === "reserved") askForInputs();
  const hadOutputs = state.outputs && Date.parse(state.outputUrlExpiresAt) > Date.now();
  while (underWay() && may("wait_generation") && !closed) {
    show(factsOf(await call("wait_generation", { timeoutSeconds: state.status === "reserved" ? 20 : 3 })));
  }
  if (state.status === "completed" && !hadOutputs && may("download_output")) {
    show(factsOf((result = await call("download_output"))));
  }
  if (state.outputs) showOutputs(result);
}

const connected = connect().then((capabilities) => (host = capabilities));
part("page").onclick = trying(() => openLink(state.pageUrl));
handlers["ui/notifications/tool-input"] = ({ arguments: given }) => {
  part("title").textContent = given?.title || given?.modelId || "Generation";
};
handlers["ui/notifications/tool-result"] = trying(async (result) => {
  await connected;
  if (result.isError) part("status").textContent = "Not started";
  await follow(result);
});
handlers["ui/notifications/tool-cancelled"] = () => {
  part("status").textContent = "The assistant stopped waiting";
  part("progress").hidden = true;
};
handlers["ui/resource-teardown"] = () => (closed = true);
