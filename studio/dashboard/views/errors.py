"""Error pages. They use neither the session nor the database, which may be what failed."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from studio.core.database import outage


def message_page(title: str, message: str, status: int) -> HttpResponse:
    context = {"title": title, "message": message, "offers_home": True}
    return HttpResponse(render_to_string("message.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return message_page("Bad request", "The request was malformed, or too large.", 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return message_page("Not allowed", "Only an admin can open this page.", 403)


def sent_already() -> HttpResponse:
    advice = (
        "It was not acted on again. A secret or a link is shown only once, so if you missed "
        "one, rotate the key or make a new link."
    )
    return message_page("This form was sent already", advice, 409)


def unavailable(error: Exception) -> HttpResponse:
    return message_page("Unavailable", f"{outage(error)} Try again in a moment.", 503)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/.well-known/"):
        return HttpResponse("Not found", "text/plain", 404)
    return message_page("Not found", "There is nothing at this address, or it is not yours.", 404)


def server_error(request: HttpRequest) -> HttpResponse:
    return message_page("Something went wrong", "The cause is in the server's log.", 500)
