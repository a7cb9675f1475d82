"""Every flow, called directly by someone who has no business with its target."""

import importlib
import inspect
import pkgutil
from types import SimpleNamespace
from typing import get_args

import pytest
from django.http import QueryDict

import studio
from studio.accounts import links
from studio.accounts.models import Policy, Team, User
from studio.accounts.permissions import COMMAND_LINE, NOT_PEOPLE, Actor, Forbidden, Permission
from studio.activity.models import Event
from studio.approvals import answers
from studio.credentials.limits import Limits
from studio.credentials.models import PausedBy
from studio.credentials.principal import current_principal
from studio.errors import Refusal
from studio.flows import (
    api_tokens,
    ceilings,
    connections,
    credential_edits,
    invitations,
    keys,
    membership,
    pausing,
    people,
    policy_changes,
    revocation,
    rules,
    server_links,
    server_tools,
    servers,
    service_clients,
    teams,
    tool_approvals,
)
from studio.generations import catalog, create, finish, fonts, hosted_setup, titles, uploads
from studio.generations.models import Generation, MediaModel
from studio.generations.specs import Order
from studio.ledger import allowances, grants
from studio.notifications import destinations, inbox
from studio.notifications.models import Destination
from studio.oauth import authorization, clients, documents, metadata
from studio.oauth.models import Client
from studio.reasons import Reason
from studio.servers.locations import Location
from studio.servers.models import Server
from tests.support import oauth
from tests.support.approvals import ask

READ = Limits(("read",))
SERVER = Server(name="any")
DESCRIBED = metadata.read({"redirect_uris": [oauth.CALLBACK]})
DOCUMENT = {"client_id": "https://pinned.example/c.json", "redirect_uris": [oauth.CALLBACK]}


def order(requester, **details):
    return create.start(create.Buyer(requester, **details), catalog.find("qr-code"), Order("hello"))


# Each flow, and what it takes after its actor.
FLOWS = {
    people.create: lambda w: ["new@example.com"],
    people.mail_link: lambda w: [w.owner, "https://example.com"],
    people.mail_second_factor_notice: lambda w: [w.owner],
    people.deactivate: lambda w: [w.owner],
    people.reactivate: lambda w: [w.owner],
    people.set_admin: lambda w: [w.outsider, True],
    ceilings.set_own: lambda w: [w.outsider, ("read",)],
    people.create_service: lambda w: ["a-bot"],
    invitations.invite: lambda w: [["new@example.com"]],
    membership.change: lambda w: [w.outsider, {"allowance": 5}],
    membership.follow_groups: lambda w: [w.outsider, []],
    membership.deactivate_ended: lambda w: [],
    membership.hand_over: lambda w: [w.owner, w.outsider],
    rules.enforce: lambda w: [User.objects.all()],
    allowances.top_up: lambda w: [User.objects.all()],
    teams.create: lambda w: ["Theirs"],
    teams.change: lambda w: [Team(name="Any")],
    teams.remove: lambda w: [Team(name="Any")],
    service_clients.register: lambda w: [w.owner, "Theirs", READ],
    api_tokens.issue: lambda w: [w.outsider, "Theirs"],
    api_tokens.revoke_all: lambda w: [w.owner.api_tokens.all()],
    servers.add: lambda w: ["any", Location("http://127.0.0.1:1/mcp")],
    servers.import_file: lambda w: [b"{}", None],
    servers.sync: lambda w: [SERVER],
    servers.sync_due: lambda w: [],
    servers.change: lambda w: [SERVER],
    servers.remove: lambda w: [SERVER],
    server_tools.accept: lambda w: [SERVER, []],
    server_tools.change: lambda w: [None, "read", 0, False],
    server_links.link_token: lambda w: [w.owner, SERVER, "a token"],
    server_links.start_oauth: lambda w: [w.owner, SERVER, ""],
    server_links.finish_oauth: lambda w: [w.owner, SERVER, "", ""],
    server_links.unlink: lambda w: [w.owner, SERVER],
    credential_edits.add_new_tools: lambda w: [w.key, None, []],
    people.reset_password: lambda w: [w.owner],
    people.reset_second_factor: lambda w: [w.owner],
    policy_changes.change_policy: lambda w: [Policy.current()],
    grants.grant: lambda w: [w.outsider.pk, 5],
    grants.correct: lambda w: [w.owner.pk, 5],
    keys.check_issue: lambda w: [w.owner, READ, None],
    keys.issue: lambda w: [w.owner, "Theirs", READ],
    keys.rotate: lambda w: [w.key],
    keys.end_overlap: lambda w: [w.key],
    credential_edits.rename: lambda w: [w.key, "Renamed"],
    credential_edits.narrow: lambda w: [w.key, READ],
    pausing.pause: lambda w: [[w.key.pk], PausedBy.OWNER],
    pausing.resume: lambda w: [[w.key.pk]],
    revocation.revoke: lambda w: [w.key],
    revocation.revoke_all: lambda w: [w.owner.credentials.all()],
    revocation.revoke_ids: lambda w: [[w.key.pk]],
    revocation.report_leaks: lambda w: [[w.secret]],
    revocation.set_client_blocked: lambda w: [w.client, True],
    clients.register: lambda w: [DESCRIBED],
    clients.change: lambda w: [w.client, DESCRIBED],
    documents.pin: lambda w: [DOCUMENT],
    documents.unpin: lambda w: [w.client],
    connections.approve: lambda w: [w.owner, w.asked, READ, None],
    connections.check_approval: lambda w: [w.owner, READ, None],
    links.password_link: lambda w: [w.owner],
    catalog.save: lambda w: [MediaModel.objects.get(pk="qr-code")],
    catalog.remove: lambda w: [MediaModel(pk="any")],
    fonts.add: lambda w: [b"a font"],
    fonts.remove: lambda w: [[]],
    hosted_setup.read_schema: lambda w: [MediaModel()],
    titles.rename: lambda w: [w.reserved, "A title"],
    uploads.attach: lambda w: [w.reserved, [b"an image"]],
    finish.cancel: lambda w: [w.reserved],
    finish.delete: lambda w: [w.reserved],
    answers.approve: lambda w: [w.approval],
    answers.deny: lambda w: [w.approval],
    tool_approvals.require: lambda w: ["generate", None],
    destinations.add: lambda w: [destinations.read_address("http://127.0.0.1:1")],
    destinations.change: lambda w: [Destination(), None, None],
    destinations.remove: lambda w: [Destination()],
    destinations.send_test: lambda w: [Destination()],
    inbox.choose_mail: lambda w: [w.owner, []],
}
# Any active person may start these, for themselves.
OPEN_TO_MEMBERS = {
    clients.find: lambda w: [w.client.client_id],
    documents.resolve: lambda w: [DOCUMENT["client_id"], None],
    authorization.read_request: lambda w: [QueryDict(), ""],
}
# An admin can stop anyone's credential, but never act as its owner.
OWNERS_ALONE = [
    *(keys.issue, keys.rotate, keys.end_overlap, credential_edits.rename),
    *(connections.approve, uploads.attach, titles.rename, finish.cancel, finish.delete),
    *(server_links.link_token, server_links.start_oauth, server_links.finish_oauth),
    *(server_links.unlink, credential_edits.add_new_tools),
    *(answers.approve, answers.deny, inbox.choose_mail),
]
NOT_FLOWS = {
    "event",
    "record",
    "require_allowed_rate",
    "require_on_each",
    "require_tool",
    "kind_of_pause",
    "may_resume",
    "to_approve",
    "to_see",
    "require_may_generate",
}


def name_of(flow):
    return f"{flow.__module__.rpartition('.')[2]}.{flow.__name__}"


@pytest.fixture(scope="module")
def world(new_person):
    owner = new_person()
    assistant, flow = owner.key(), oauth.Flow(owner)
    query = QueryDict(flow.path().partition("?")[2])
    return SimpleNamespace(
        owner=owner.user,
        outsider=new_person().user,
        admin=new_person(admin=True).user,
        key=assistant.credential,
        secret=assistant.secret,
        approval=ask(owner.key(ask_first=("read",)), "get_credits"),
        client=Client.objects.get(client_id=flow.client_id),
        asked=authorization.read_request(Actor.person(owner.user), query, owner.url),
        reserved=Generation.objects.get(pk=assistant.reserve()["generationId"]),
    )


def assert_forbidden(flow, actor, world):
    arguments, events = (FLOWS | OPEN_TO_MEMBERS)[flow](world), Event.objects.count()
    with pytest.raises(Forbidden):
        flow(actor, *arguments)
    assert Event.objects.count() == events


def test_every_function_that_takes_an_actor_is_listed_here():
    packages = (
        "accounts",
        "flows",
        "ledger",
        "oauth",
        "generations",
        "credentials",
        "activity",
        "ops",
        "access",
        "servers",
        "approvals",
        "notifications",
    )
    found = set()
    for module in pkgutil.walk_packages(studio.__path__, "studio."):
        if module.name.split(".")[1] in packages and ".media" not in module.name:
            for name, function in inspect.getmembers(
                importlib.import_module(module.name), inspect.isfunction
            ):
                first = next(iter(inspect.signature(function).parameters.values()), None)
                takes_one = first and Actor in (first.annotation, *get_args(first.annotation))
                if takes_one and not name.startswith("_") and name not in NOT_FLOWS:
                    found.add(name_of(function))
    assert found == set(map(name_of, FLOWS | OPEN_TO_MEMBERS))


@pytest.mark.parametrize("flow", FLOWS, ids=name_of)
def test_another_member_is_refused(world, flow):
    assert_forbidden(flow, Actor.person(world.outsider), world)


@pytest.mark.parametrize("flow", FLOWS | OPEN_TO_MEMBERS, ids=name_of)
def test_an_actor_without_a_user_and_a_deactivated_admin_are_refused(world, flow):
    assert_forbidden(flow, Actor(COMMAND_LINE.name), world)
    assert_forbidden(
        flow, Actor.person(User(pk=world.owner.pk, is_admin=True, is_active=False)), world
    )


@pytest.mark.parametrize("flow", OWNERS_ALONE, ids=name_of)
def test_an_admin_cannot_act_as_the_owner(world, flow):
    assert_forbidden(flow, Actor.person(world.admin), world)


def test_only_the_command_line_may_do_everything():
    for permission in (
        Permission.EDIT_CREDENTIALS,
        Permission.ISSUE_API_TOKENS,
        Permission.MANAGE_SETTINGS,
    ):
        assert [actor for actor in NOT_PEOPLE if actor.may(permission)] == [COMMAND_LINE]


def test_an_owner_cannot_pause_as_an_admin_or_slip_in_another_id(world, person):
    mine, me = person.key().credential, Actor.person(person.user)
    for change in (
        lambda: pausing.pause(me, [mine.pk], PausedBy.ADMIN),
        lambda: revocation.revoke_ids(me, [mine.pk, world.key.pk]),
    ):
        with pytest.raises(Forbidden):
            change()
    mine.refresh_from_db()
    assert mine.status == "active"


def test_an_admin_can_deactivate_themselves(world, new_person):
    leaving = new_person(admin=True)
    key = leaving.key()
    people.deactivate(Actor.person(leaving.user), leaving.user)
    assert not leaving.user.is_active and key.status() == 401


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        (READ, Reason.SCOPE),
        (Limits(("generate",), tools=("upload_input",)), Reason.TOOL_LIST),
        (Limits(("generate",), models=("svg-render",)), Reason.MODEL),
    ],
)
def test_a_credential_orders_only_what_it_could_through_its_tool(person, limits, reason):
    key = keys.issue(COMMAND_LINE, person.user, "Narrow", limits).credential
    with pytest.raises(Refusal) as refused:
        order(current_principal(key.pk))
    assert (
        refused.value.reason == reason and not Generation.objects.filter(owner=person.user).exists()
    )


def test_a_credential_that_was_narrowed_since_it_was_read_orders_nothing(person):
    key = person.key().credential
    earlier = current_principal(key.pk)
    credential_edits.narrow(COMMAND_LINE, key, READ)
    with pytest.raises(Refusal, match="Needs the generate scope"):
        order(earlier)


def test_a_person_orders_within_their_ceiling_and_only_an_admin_for_free(person):
    for requester in (
        Actor.person(person.user),
        current_principal(person.key().credential.pk),
        COMMAND_LINE,
    ):
        with pytest.raises(Forbidden):
            order(requester, free=True)
    ceilings.set_own(COMMAND_LINE, person.user, ("read",))
    person.user.refresh_from_db()
    with pytest.raises(Refusal, match="not allowed you the generate scope"):
        order(Actor.person(person.user))


def test_a_credential_cannot_cancel_for_another_person(world, assistant):
    with pytest.raises(Refusal, match="No such generation"):
        finish.cancel(current_principal(assistant.credential.pk), world.reserved)
