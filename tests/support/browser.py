"""Helpers for a tab in Chromium."""

import re

# Parts of the browser's own window, which cost more to start than most of our pages.
_NEVER_SEEN = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,SpareRendererForSitePerProcess"


def launch(browser_type, path):
    """Chromium reads only its last --disable-features, so ours must repeat Playwright's."""
    plain = browser_type.launch(executable_path=path)
    command = plain.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
    plain.close()
    disabled = ",".join([*re.findall(r"--disable-features=(\S+)", command), _NEVER_SEEN])
    return browser_type.launch(executable_path=path, args=[f"--disable-features={disabled}"])


def slow_down(tab, milliseconds=200):
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("Network.enable")
    link = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools.send("Network.emulateNetworkConditions", link | {"latency": milliseconds})
    return tab


def fill_in(form, fields):
    """Sets a form's fields by their names. A list is of the boxes to leave ticked."""
    for name, value in fields.items():
        field = form.locator(f"[name={name}]")
        if isinstance(value, list):
            for box in field.all():
                box.set_checked(box.get_attribute("value") in value)
        elif field.get_attribute("type") == "checkbox":
            field.set_checked(bool(value))
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(str(value))
        else:
            field.fill(str(value))


def previewed(tab):
    return [row.get_attribute("data-tool") for row in tab.locator("[data-tool]").all()]
