"""A person's notices, and their choice of which also come by mail."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from studio.core import mail
from studio.dashboard.forms.base import offer_topics
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.dialogs import Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.pages import Request, actor_of, page_of
from studio.notifications import inbox


class MailForm(EditForm, Dialog):
    topics = CheckboxesField(label="Mail me when")


@require_safe
def listing(request: Request) -> HttpResponse:
    page = page_of(request, inbox.entries_of(request.user))
    # The rows that were read above still say which of them are new.
    inbox.mark_read(page.rows)
    context = {"page": page, "section": "inbox", "has_mail": mail.enabled()}
    return render(request, "notices/list.html", context)


def choose_mail(request: Request) -> HttpResponse:
    person, lead = request.user, "Every notice is shown here, and a leak is always mailed."
    topics = inbox.optional_topics(person)
    wanted = {"topics": [topic for topic in topics if topic not in person.muted_mail]}
    form = MailForm(
        request, "Notices by mail", lead, "Save", back=reverse("notices"), initial=wanted
    )
    offer_topics(form.fields["topics"], topics)
    if form.is_valid():
        inbox.choose_mail(actor_of(request), person, form.cleaned_data["topics"])
        return form.done("Your choice of mail is saved.")
    return form.response()
