// The little behaviour that HTML and htmx do not give us.

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function announce(text) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (toast.textContent = ""), 3000);
}

on("click", "[data-copy]", async (button) => {
  const source = button.closest(".copyable").querySelector("pre");
  try {
    await navigator.clipboard.writeText(source.textContent);
    announce("Copied");
  } catch {
    // The clipboard is closed to pages on plain http.
    getSelection().selectAllChildren(source);
    announce("Selected. Copy it with your keyboard.");
  }
});

on("click", "[data-preset]", (button) => {
  const wanted = button.dataset.preset.split(" ");
  for (const box of button.form.querySelectorAll(":is([name=scopes], [name=ceiling]):enabled")) {
    box.checked = wanted.includes(box.value);
  }
  button.dispatchEvent(new Event("input", { bubbles: true }));
});

on("click", "[data-tick]", (button) => {
  for (const box of button.closest("details, section").querySelectorAll(":is([name=tools], [name$=ask_first]):enabled")) {
    box.checked = button.dataset.tick === "all";
  }
  button.dispatchEvent(new Event("input", { bubbles: true }));
});

// A folded server says how many of its boxes are ticked.
on("input", ".server-tools", (server) => {
  const count = server.querySelectorAll(":checked").length;
  server.querySelector("[data-ticked]").textContent = count ? `${count} ticked` : "";
});

on("change", "[data-select-all]", (all) => {
  for (const box of all.form.querySelectorAll("[name=selected]")) box.checked = all.checked;
});

on("change", "form[data-filter] select", (select) => select.form.requestSubmit());
on("click", "[data-close]", (button) => button.closest("dialog").close());
// Not before it has settled, or a quick Enter would submit a form that htmx has yet to take over.
on("htmx:afterSettle", "#modal", (holder) => holder.querySelector("dialog")?.showModal());

// The server shows times in this zone. A page that has said "in UTC" is drawn again, once.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneCookie = () => document.cookie.match(/studio_zone=([^;]*)/)?.[1];
if (zone && zoneCookie() !== zone) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  document.cookie = `studio_zone=${zone}; path=/; max-age=31536000; samesite=lax${secure}`;
  const shown = document.querySelector("[data-zone]")?.textContent;
  if (shown && shown !== zone && zoneCookie() === zone) location.reload();
}

// A page that shows a secret: reloading goes elsewhere, and Back does not bring it back.
document.addEventListener("htmx:load", () => {
  const once = document.querySelector("[data-shown-once]");
  if (!once) return;
  history.replaceState(null, "", once.dataset.shownOnce);
  addEventListener("pagehide", () => once.remove());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
});
