"""Storage for flash messages, which are shown on the next page."""

from django.contrib.messages.storage.cookie import CookieStorage


class MessageCookie(CookieStorage):
    """Keeps messages in a cookie, so that a response replayed for a double click has them too."""

    # Cookies ignore ports, and other Django apps on this host use the default name.
    cookie_name = "studio_messages"
