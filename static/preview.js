// The preview with servers' tools: searching it, loading a definition, and keeping it unfolded.

const openedGroups = new Set();
const toolSearch = () => document.getElementById("tool-search");

function showMatchingTools() {
  if (!toolSearch()) return;
  const preview = document.getElementById("preview");
  const words = toolSearch().value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = "[data-tool], [data-withheld]";
  for (const row of preview.querySelectorAll(rows)) {
    const text = (row.dataset.withheld ?? row.firstElementChild.textContent).toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const hasMatch = (part) => part.querySelector(`:is(${rows}):not([hidden])`) !== null;
  for (const part of preview.querySelectorAll(".group, .withheld")) part.hidden = !hasMatch(part);
  for (const group of preview.querySelectorAll(".group")) {
    group.open = words.length > 0 || openedGroups.has(group.dataset.group);
  }
  document.getElementById("no-tool-matches").hidden = hasMatch(preview);
}

on("input", "#tool-search", showMatchingTools);
document.addEventListener("htmx:afterSwap", showMatchingTools);

on("click", ".group > summary", ({ parentElement: group }) => {
  openedGroups[group.open ? "delete" : "add"](group.dataset.group);
});

on("click", "[data-load] > summary", ({ parentElement: details }) => {
  const target = details.lastElementChild;
  if (!target.hasChildNodes()) htmx.ajax("GET", details.dataset.load, { target, source: document.body });
});

// An account is linked in another tab, so the preview may have changed on coming back.
addEventListener("focus", () => {
  const form = document.querySelector("[data-offers-link]") && document.querySelector("#form, [data-live]");
  form?.dispatchEvent(new Event("input", { bubbles: true }));
});
