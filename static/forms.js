// Keeps forms true in the browser. The server holds without this, but has to ask again more often.

const live = () => document.getElementById("live-preview");

// A second click would only get the first one's answer, so it is not sent.
on("submit", "form[method=post]:not([data-filter], [hx-post])", (form, event) => {
  if (form.ariaBusy || heldForPreview(form, event.submitter)) return event.preventDefault();
  form.ariaBusy = "true";
  // The person may have stopped the page from loading.
  setTimeout(() => (form.ariaBusy = null), 10_000);
});
on("htmx:beforeRequest", "form[hx-post]", (form, event) => {
  if (event.target !== form) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
on("htmx:afterRequest", "form[hx-post]", (form, event) => {
  if (event.target === form && !event.detail.xhr.getResponseHeader("HX-Redirect")) {
    form.ariaBusy = null;
  }
});

// What the preview has yet to catch up with: nothing, only typing, or a change of tools.
let behind = null;
let held = null;

on("input", "#form", (form, event) => {
  const typed = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (live()) behind = typed && behind !== "tools" ? "typing" : "tools";
});

// A typed limit is on the screen already, so it may wait for the preview. Tools must be seen.
function heldForPreview(form, submitter) {
  if (form.id !== "form" || behind !== "typing" || submitter?.name === "deny") return false;
  const notices = () => [...live().querySelectorAll(".notice")].map((notice) => notice.textContent);
  const read = notices();
  // A warning that comes with the preview has yet to be read.
  held = () => notices().every((text) => read.includes(text)) && form.requestSubmit(submitter);
  return true;
}

on("htmx:afterRequest", "#live-preview", (preview, event) => {
  const { xhr, successful, requestConfig } = event.detail;
  const typedNow = new FormData(document.getElementById("form"));
  const sent = new URLSearchParams(requestConfig.formData);
  // An answer for values that have been changed since. The next one is on its way.
  const superseded = [...typedNow.keys()].some(
    (name) => name !== "shown" && `${typedNow.getAll(name)}` !== `${sent.getAll(name)}`,
  );
  if (superseded || xhr.getResponseHeader("HX-Redirect")) return;
  preview.classList.toggle("stale", !successful);
  const submit = behind === "typing" && held;
  behind = held = null;
  if (submit) submit();
});

// Back can restore what was typed beside results or a preview that are for something else.
addEventListener("pageshow", (event) => {
  const back = event.persisted || performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (!back) return;
  setTimeout(() => {
    for (const form of document.forms) {
      form.ariaBusy = null;
      if (form.matches("[data-filter]")) form.reset();
      if (form.matches("[data-live]") || (form.id === "form" && live())) {
        form.dispatchEvent(new Event("input", { bubbles: true }));
      }
    }
  });
});

on("change", "[data-largest]", (input) => {
  const largest = Number(input.dataset.largest);
  const inputs = [...input.form.querySelectorAll("[data-largest]")];
  const files = inputs.flatMap((each) => [...each.files]);
  for (const each of inputs) each.setCustomValidity("");
  if (files.reduce((sum, file) => sum + file.size, 0) <= largest) return;
  const limit = `over ${largest >> 20} MiB`;
  input.setCustomValidity(files.length > 1 ? `Together these files are ${limit}.` : `That file is ${limit}. Choose a smaller one.`);
  input.reportValidity();
});

// A live form's values go into the URL, where a secret pasted by mistake must not.
on("htmx:configRequest", "form[data-live]", (form, { detail }) => {
  for (const { name, value } of form.querySelectorAll("[type=text], textarea")) {
    detail.parameters[name] = value.replace(/(st[karms]_)(?=[\w-]*(?:[A-Z]|[a-z0-9]{16}))[\w-]{20,}/g, "$1…");
  }
});

// A failed request leaves its form as it is, and says why at the top of it.
function reportFailure(event, text) {
  const place = event.target.closest("#live-preview, form[hx-post]");
  if (!place) return announce(text);
  const notice = document.createElement("div");
  notice.className = "notice error failure";
  notice.role = "alert";
  notice.textContent = place === live() ? `This preview is out of date. ${text}` : text;
  place.querySelector(".failure")?.remove();
  place.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

document.addEventListener("htmx:sendError", (event) =>
  reportFailure(event, "The server cannot be reached."),
);
document.addEventListener("htmx:responseError", (event) => {
  const { status, responseText } = event.detail.xhr;
  const page = new DOMParser().parseFromString(responseText, "text/html");
  const said = page.getElementById("message")?.textContent;
  reportFailure(event, said ?? `That did not work (${status}). Try again.`);
});

// The summary of a refused form, which `autofocus` misses when the URL has a fragment.
document.addEventListener("htmx:load", () => document.getElementById("problems")?.focus());
