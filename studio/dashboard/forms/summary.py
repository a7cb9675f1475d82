"""Lists, at the top of a page or dialog, why its form was refused."""

from collections.abc import Iterable
from typing import Any

from django import forms, template
from django.core.exceptions import NON_FIELD_ERRORS

from studio.dashboard.forms.shown import ASKS_AGAIN
from studio.dashboard.submit_once import allow_repeat


def error_summary(context: template.Context) -> dict[str, Any]:
    """Returns the errors of the refused form, for the summary at the top of the page.

    It finds the form in the template context, so that no view or template has to pass it.
    """
    request = context.get("request")
    if request is None or request.method != "POST":
        return {}
    values: Iterable[object] = context.flatten().values()
    form = next((v for v in values if isinstance(v, forms.BaseForm) and v.errors), None)
    if form is None:
        return {}
    allow_repeat(request)
    problems = []
    for name, errors in form.errors.items():
        field = None if name == NON_FIELD_ERRORS or form[name].is_hidden else form[name]
        problems += [(field, message) for message in errors]
    codes = {error.code for errors in form.errors.as_data().values() for error in errors}
    return {"form": form, "problems": problems, "only_asks": codes == {ASKS_AGAIN}}
