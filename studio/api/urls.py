"""The paths under `/api/`. All but the description pass the same checks, in the same order."""

from collections.abc import Callable, Collection
from typing import Any, cast

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, include, path, re_path

from studio.api import authentication, errors, reference, request_checks
from studio.api.application import PREFIX, api, document, operations_at

View = Callable[..., HttpResponse]


def _failing_in_json(view: View) -> View:
    def respond(request: HttpRequest, **parameters: Any) -> HttpResponse:
        try:
            return view(request, **parameters)
        except Exception as error:
            return errors.reply_to(error)

    return respond


def _require_method(request: HttpRequest, methods: Collection[str]) -> str:
    if (method := str(request.method).lower()) not in methods:
        allowed = ", ".join(methods).upper()
        raise errors.Rejected(405, f"This path takes {allowed}.", headers={"Allow": allowed})
    return method


def _guarded(pattern: URLPattern) -> URLPattern:
    route = str(pattern.pattern)

    def respond(request: HttpRequest, **parameters: str) -> HttpResponse:
        cast(authentication.Request, request).actor = authentication.admit(request)
        operations = operations_at(route)
        request_checks.check(request, operations[_require_method(request, operations)], parameters)
        response: HttpResponse = pattern.callback(request, **parameters)
        return response

    return path(route, _failing_in_json(respond))


def _public(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        _require_method(request, ("get", "head"))
        return view(request)

    return _failing_in_json(respond)


def _nothing_here(request: HttpRequest) -> HttpResponse:
    hint = "Paths end without a slash" if request.path.endswith("/") else "There is no such path"
    raise errors.Rejected(404, f"{hint}. {PREFIX}docs lists them all.")


_version_1 = [
    path("openapi.json", _public(lambda request: JsonResponse(document()))),
    path("docs", _public(reference.page)),
    # django-ninja adds a root, which only serves to find its own prefix.
    *(_guarded(each) for each in api.urls[0] if isinstance(each, URLPattern) and str(each.pattern)),
]
urlpatterns = [
    path("v1/", include(_version_1)),
    re_path("", _failing_in_json(_nothing_here)),
]
