"""The page on which a person decides what an assistant may do."""

from csp.decorators import csp_replace
from django.http import HttpResponse

from studio.core import public_url
from studio.dashboard.forms.consent import ConsentForm
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.submit_once import wants_preview
from studio.dashboard.views.errors import message_page
from studio.errors import Refusal
from studio.flows import connections
from studio.oauth import authorization


def _send_to(location: str) -> HttpResponse:
    # Django's redirect class refuses the private schemes of desktop assistants.
    return HttpResponse(status=302, headers={"Location": location})


def _send_back(request: Request, error: authorization.SendBack) -> HttpResponse:
    if request.method == "POST" or request.headers.get("Sec-Fetch-Site") != "same-origin":
        return _send_to(error.location)
    # Straight after the sign-in form, whose form-action policy would block a redirect.
    response = message_page("Returning to your assistant", f"Its request was bad: {error}", 200)
    response["Refresh"] = f"0; url={error.location}"
    return response


# Browsers hold the redirect that follows a form to form-action too.
@csp_replace({"form-action": None})  # type: ignore[arg-type]
def authorize(request: Request) -> HttpResponse:
    actor, person = actor_of(request), request.user
    try:
        # From the query on a POST as well, so that the form carries nothing we must trust.
        asked = authorization.read_request(
            actor, request.GET, public_url.base_url(request.get_host())
        )
    except Refusal as refusal:
        return message_page("This assistant cannot connect", str(refusal), 400)
    except authorization.SendBack as error:
        return _send_back(request, error)
    if request.method == "POST" and not ("allow" in request.POST or wants_preview(request)):
        return _send_to(asked.error_location("access_denied"))
    form = ConsentForm(request, asked)
    if form.is_valid():
        with form.showing_refusals():
            limits, earlier = form.limits(), form.earlier
            ends, shown = form.expires_at, form.registry.version
            return _send_to(connections.approve(actor, person, asked, limits, earlier, ends, shown))
    return form.response(
        "consent.html",
        asked=asked,
        client=asked.client,
        on_this_computer=public_url.is_loopback(asked.redirect_uri),
    )
