"""Where a message for the next page is kept."""

from django.contrib.messages.storage.cookie import CookieStorage


class MessageCookie(CookieStorage):
    """A cookie, so that a second click, which gets the first one's response, gets it too."""

    # Cookies ignore ports, and other Django apps on this host use the default name.
    cookie_name = "studio_messages"
