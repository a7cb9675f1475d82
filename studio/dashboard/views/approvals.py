"""The calls that wait for a person, and the page on which one is answered."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from studio.access import registry
from studio.approvals import answers, arguments, expiry
from studio.approvals.models import LONGEST_REASON, OPEN, Approval, ApprovalQuerySet, State
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.pages import Request, actor_of, page_of

_CONFIRMATIONS = {
    "once": "Approved. The call runs once, when the assistant repeats it.",
    "hour": "Approved for an hour.",
    "deny": "Denied. The assistant is told so.",
}


class AnswerForm(ActionForm):
    # Set by the button that was pressed.
    answer = forms.ChoiceField(
        choices=[(name, name) for name in _CONFIRMATIONS], widget=forms.HiddenInput
    )
    reason = forms.CharField(
        label="A reason to deny it",
        help_text="The assistant is told it. It may be blank.",
        max_length=LONGEST_REASON,
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )

    def __init__(self, request: Request, approval: Approval) -> None:
        self.approval = approval
        super().__init__(request)

    def shows(self) -> object:
        """Its call and price never change, and the flows refuse one that has ended."""
        return self.approval.pk

    def save(self) -> str:
        """Answers, and returns the words that confirm it."""
        actor, answer = actor_of(self.request), self.cleaned_data["answer"]
        if answer != "deny":
            answers.approve(actor, self.approval, for_an_hour=answer == "hour")
            return _CONFIRMATIONS[answer]
        answers.deny(actor, self.approval, self.cleaned_data["reason"])
        self.approval.refresh_from_db()
        has_run = self.approval.state == State.USED
        return (
            "Its call has run already. Any more will ask again."
            if has_run
            else _CONFIRMATIONS[answer]
        )


def _for_listing(approvals: ApprovalQuerySet) -> ApprovalQuerySet:
    return approvals.select_related("credential", "owner").defer("encrypted_arguments")


def awaiting(request: Request) -> list[Approval]:
    """Returns the oldest few that this person could approve now."""
    if not Approval.objects.pending().exists():
        return []
    return list(
        _for_listing(answers.to_approve(actor_of(request)).pending()).order_by("created_at")[:99]
    )


@require_safe
def listing(request: Request) -> HttpResponse:
    found = _for_listing(answers.to_see(actor_of(request))).order_by("-in_play", "-created_at")
    page = page_of(request, found)
    context = {"page": page, "section": "inbox", "hides_awaiting": True}
    return render(request, "approvals/list.html", context)


def detail(request: Request, approval_id: str) -> HttpResponse:
    actor = actor_of(request)
    row = answers.to_see(actor).filter(pk=approval_id)
    expiry.end_outdated(row)
    approval = get_object_or_404(row.select_related("credential", "owner"))
    form = AnswerForm(request, approval)
    if form.is_valid():
        with form.showing_refusals():
            messages.success(request, form.save())
            return redirect(approval)
        approval.refresh_from_db()
    same_call = Approval.objects.filter(
        credential=approval.credential, call_digest=approval.call_digest
    )
    text = approval.arguments
    context = {
        "section": "inbox",
        "form": form,
        "approval": approval,
        "tool": registry.current().tools.get(approval.tool),
        "arguments": None if text is None else arguments.for_display(text),
        "may_approve": answers.to_approve(actor).pending().filter(pk=approval.pk).exists(),
        "may_deny": approval.status in OPEN or approval.is_standing,
        "ran_before": same_call.filter(used_at__lt=approval.created_at).order_by("used_at").last(),
    }
    return render(request, "approvals/detail.html", context)
