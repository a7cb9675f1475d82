"""The forms that add and change a server, review its tools, and change one of them."""

from django import forms
from django.db import transaction
from django.forms.models import model_to_dict

from studio.access.tool_spec import CATEGORIES
from studio.credentials.models import CredentialQuerySet
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.asking import ToolApprovalForm
from studio.dashboard.forms.base import offer
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.dialogs import Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.effects import EffectsForm
from studio.dashboard.forms.secrets import SecretInput
from studio.dashboard.pages import Request, actor_of
from studio.flows import impact, server_tools, servers
from studio.servers import config_files
from studio.servers.differences import has_invisible
from studio.servers.models import HIGHEST_PRICE, Auth, Server, ServerTool


def _code_input(placeholder: str = "") -> forms.TextInput:
    attributes = {"class": "mono", "autocomplete": "off", "spellcheck": "false"}
    return forms.TextInput(attributes | {"placeholder": placeholder})


def _shared_session_field() -> forms.BooleanField:
    return forms.BooleanField(
        label="Everyone shares one session",
        help_text="Only for a server that remembers nothing between calls. Otherwise people would "
        "see each other's state.",
        required=False,
    )


class AddServerForm(ActionForm):
    name = forms.CharField(
        max_length=20,
        help_text="It begins the names of its tools and scopes, and cannot be changed.",
        widget=_code_input("github"),
    )
    url = forms.CharField(
        label="URL", max_length=2000, widget=_code_input("https://mcp.example.com/mcp")
    )
    auth = forms.ChoiceField(label="Whose account is used", choices=Auth.choices)
    secret = forms.CharField(
        help_text="Everyone's token. With personal tokens, one that only reads the list of tools. "
        "With OAuth, the secret of the client id below. It is never shown again.",
        required=False,
        widget=SecretInput,
    )
    token_header = forms.CharField(
        label="Header for the token",
        help_text="In Authorization a token follows Bearer. In any other header it goes bare.",
        required=False,
        widget=_code_input("Authorization"),
    )
    client_id = forms.CharField(
        label="OAuth client id",
        help_text="Only where clients cannot register themselves.",
        max_length=500,
        required=False,
        widget=_code_input(),
    )
    shared_session = _shared_session_field()

    @property
    def has_more(self) -> bool:
        names = ("token_header", "client_id", "shared_session")
        return any(self[name].value() or self[name].errors for name in names)


class ImportForm(Dialog):
    file = forms.FileField(
        help_text="Such as .mcp.json, claude_desktop_config.json or VS Code's mcp.json.",
        widget=forms.FileInput({"data-largest": config_files.LARGEST_FILE}),
    )


def _limit_field(name: str, label: str, help_text: str = "") -> forms.IntegerField:
    highest = servers.LIMITS[name]
    return forms.IntegerField(label=label, min_value=1, max_value=highest, help_text=help_text)


class ServerSettingsForm(EditForm, Dialog):
    timeout_seconds = _limit_field("timeout_seconds", "Time for a call (seconds)")
    most_calls = _limit_field("most_calls", "Calls at once", "In each web process.")
    largest_reply_mb = _limit_field("largest_reply_mb", "Largest reply (MiB)")
    shared_session = _shared_session_field()
    secret = forms.CharField(
        label="New secret",
        help_text="Leave it blank to keep it.",
        required=False,
        widget=SecretInput,
    )

    def __init__(self, request: Request, server: Server) -> None:
        super().__init__(
            request,
            f"Settings of {server.name}",
            "A new secret, reply size or sharing ends its open sessions.",
            "Save",
            back=server.get_absolute_url(),
            identity=server.pk,
            initial=model_to_dict(server, [*servers.LIMITS, "shared_session"]),
        )
        if server.needs_link:
            del self.fields["shared_session"]
        if server.location.command or (server.auth == Auth.OAUTH and not server.location.client_id):
            del self.fields["secret"]


class ReviewForm(EffectsForm, ActionForm):
    tools = CheckboxesField()
    leave_out = forms.BooleanField(
        label="Leave out the new tools that are not ticked", required=False
    )
    for_everyone = forms.BooleanField(
        label="Add its scopes to the default ceiling",
        help_text="Otherwise only those in whose ceiling you put them can use it.",
        required=False,
    )

    outdated = "The server's tools changed after you opened this, so none was accepted. Read again."
    accept_label = "Accept with these effects"

    def __init__(self, request: Request, server: Server) -> None:
        self.server = server
        self.pending = [tool for tool in server.tools.all() if tool.awaits_review]
        # A doubtful one takes a tick of its own.
        plain = (t for t in self.pending if not (t.is_less_safe or has_invisible(t.offered)))
        super().__init__(request, {"tools": [tool.name for tool in plain]})
        offer(self.fields["tools"], [(tool.name, tool.name) for tool in self.pending])

    def shows(self) -> object:
        return [(t.pk, t.accepted, t.offered, t.offered_category, t.price) for t in self.pending]

    def touched(self) -> CredentialQuerySet:
        return impact.holding(self.server.scopes)

    @transaction.atomic
    def save(self) -> None:
        actor, given = actor_of(self.request), self.cleaned_data
        ticked = [tool for tool in self.pending if tool.name in given["tools"]]
        server_tools.accept(actor, self.server, ticked, given["for_everyone"])
        for tool in self.pending:
            if given["leave_out"] and tool.state == "new" and tool not in ticked:
                server_tools.change(actor, tool, tool.category, tool.price, left_out=True)


class ToolForm(ToolApprovalForm):
    category = forms.ChoiceField(choices=[(each, each) for each in CATEGORIES])
    price = forms.IntegerField(
        label="Price in credits",
        help_text="Held during a call, and refunded unless it succeeds.",
        min_value=0,
        max_value=HIGHEST_PRICE,
    )
    left_out = forms.BooleanField(
        label="Leave it out", help_text="Nobody is shown it, or can call it.", required=False
    )

    field_order = ("category", "price", "approval", "left_out")
    _OF_THE_TOOL = ("category", "price", "left_out")

    def __init__(self, request: Request, tool: ServerTool) -> None:
        self.tool = tool
        super().__init__(request, tool.name, {n: getattr(tool, n) for n in self._OF_THE_TOOL})
        self.fields["category"].help_text = f"By its server's hints it is {tool.hinted_category}."

    def shows(self) -> object:
        return [self.tool.pk, self.tool.definition]

    def touched(self) -> CredentialQuerySet:
        return impact.holding(self.tool.server.scopes)

    @transaction.atomic
    def save(self) -> None:
        settings = {name: self.cleaned_data[name] for name in self._OF_THE_TOOL}
        server_tools.change(actor_of(self.request), self.tool, **settings)
        super().save()


class TokenForm(Dialog):
    token = forms.CharField(
        help_text="It is stored encrypted, sent only to that server, and never shown again.",
        required=False,
        widget=SecretInput,
    )
