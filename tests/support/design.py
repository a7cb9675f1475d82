"""Checks that a page is accessible and does not overflow. SCREENSHOTS names a folder for pictures."""

import os
from pathlib import Path


class Inspector:
    def __init__(self, new_tab, node_modules, scheme, width):
        self._axe = (node_modules("axe-core@4") / "node_modules/axe-core/axe.min.js").read_text()
        self._new_tab, self._scheme, self._width = new_tab, scheme, width
        self._tabs, self.faults = {}, []

    def tab_of(self, someone):
        if someone not in self._tabs:
            viewport = {"width": self._width, "height": 860}
            self._tabs[someone] = self._new_tab(
                someone, color_scheme=self._scheme, viewport=viewport
            )
            self._tabs[someone].add_init_script(self._axe)
        return self._tabs[someone]

    def visit(self, someone, path, name):
        tab = self.tab_of(someone)
        tab.goto(path)
        self.inspect(tab, name)

    def inspect(self, tab, name):
        if folder := os.environ.get("SCREENSHOTS"):
            path = Path(folder, f"{self._scheme}-{self._width}", f"{name}.png")
            tab.screenshot(path=path, full_page=True)
        if tab.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self.faults.append(f"{name}: wider than the window")
        # Without preloading, axe fetches nothing that the page's policy would refuse.
        found = tab.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        for violation in found["violations"]:
            self.faults.append(f"{name}: {violation['id']} {violation['nodes'][0]['html'][:120]}")
