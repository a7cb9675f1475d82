"""An admin sees and stops anything."""

import pytest
from django.db import transaction

from studio.accounts import links
from studio.accounts.models import Policy, User
from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Event
from studio.errors import Outdated, Refusal
from studio.flows import ceilings, credential_edits, keys, people
from studio.flows.policy_changes import change_policy
from studio.generations import catalog
from studio.generations.models import MediaModel
from studio.oauth.models import Client
from tests.support import contract, oauth
from tests.support.installation import until
from tests.support.people import PASSWORD, page_of
from tests.support.second_factors import add_authenticator_app
from tests.support.web import Visitor


def listed(page):
    return {box["value"] for box in page.html.select("[name=selected]")}


def test_search_and_filters(admin, person):
    used, unused = person.key("read", name=f"Needle {person.user.pk}."), person.key(budget=1)
    flow = oauth.connect(person)
    first, second, third = (each.credential.pk for each in (used, unused, flow))
    used.status()

    def found(**fields):
        return listed(admin.web.submit("/admin/credentials/", **fields))

    fragment = used.credential.fragment
    for text in (
        fragment,
        used.secret[:30],
        first,
        f"needle {person.user.pk}.",
        f"…{fragment[-4:]}",
    ):
        assert found(q=text) == {first}
    assert (
        found(q=flow.tokens["access_token"]) == found(q=person.email, kind="connection") == {third}
    )
    assert found(q=person.email, scope="generate", state="no budget") == {third}
    until(lambda: found(q=person.email, state="never used") == {second, third})
    assert admin.web.get(f"/preview/?credential={first}").values("data-tool") == contract.READ


@pytest.mark.parametrize("by", ["filter", "person", "client", "bad filter"])
def test_revoking_all_that_match(admin, person, outsider, by):
    flow, bystander = oauth.connect(person), outsider.key()
    holders = [person.key("read"), person.key(), flow.assistant]
    fields, expected = {
        "filter": ({"q": person.email, "scope": "generate"}, [200, 401, 401]),
        "person": ({"person": person.user.pk}, [401, 401, 401]),
        "client": ({"client": Client.objects.get(client_id=flow.client_id).pk}, [200, 200, 401]),
        "bad filter": ({"person": "nobody"}, [200, 200, 200]),
    }[by]
    asked = admin.web.post("/admin/credentials/revoke/", {"which": "matching", **fields})
    if 401 in expected:
        assert f"Revoke {expected.count(401)} credential" in asked.text
        admin.web.submit(asked, reason="Spring cleaning")
    assert [holder.status() for holder in holders] == expected
    assert bystander.status() == 200
    assert Event.objects.filter(
        owner=person.user, action__endswith="revoked"
    ).count() == expected.count(401)


def test_blocking_a_client(admin, person):
    flow = oauth.connect(person)
    path = f"/admin/clients/{Client.objects.get(client_id=flow.client_id).pk}/"
    admin.web.submit(path + "block/")
    assert flow.assistant.status() == flow.refresh().status_code == 401
    assert "has blocked this client" in flow.consent().text
    admin.web.submit(path + "unblock/")
    assert (flow.assistant.status(), flow.consent().status) == (401, 200)


def test_an_invitation_works_once(site, admin):
    email = f"Invited{admin.user.pk}@Example.com"
    shown = admin.web.submit("/admin/people/invite/", email=email, credits=7, ceiling=["read"])
    link, visitor = shown.one("#link").get_text(), Visitor(site.url)
    assert "Credits 7" in visitor.submit(link, password=PASSWORD).text
    assert Visitor(site.url).get(link).status == 404
    assert User.objects.get(email=email.lower()).ceiling == ("read",)
    assert "already" in admin.web.submit("/admin/people/invite/", email=email).error_beside("email")


def test_a_password_reset_ends_sessions_and_is_shown_to_the_person(admin, person, assistant):
    first, second = (
        admin.web.submit(page_of(person, "reset-password/")).one("#link").get_text()
        for _ in range(2)
    )
    assert person.web.get("/").status == 302 and assistant.status() == 200
    visitor = Visitor(person.url)
    assert visitor.get(first).status == 404
    assert f"{admin.email} reset your password" in visitor.submit(second, password=PASSWORD).text


def test_credits_roles_and_deactivation(admin, person, assistant):
    admin.web.submit(page_of(person, "credits/"), credits=5)
    assert assistant.credits() == (105, 0)
    assert "correct the balance" in admin.web.submit(
        page_of(person, "credits/"), credits=-5
    ).error_beside("credits")
    for status in (200, 403):
        admin.web.submit(page_of(person, "role/"))
        assert person.web.get("/admin/").status == status
    admin.web.submit(page_of(person, "deactivate/"))
    assert (assistant.status(), person.web.get("/").status) == (401, 302)
    admin.web.submit(page_of(person, "reactivate/"))
    assert (assistant.status(), person.web.get("/").status) == (401, 302)
    assert set(
        Event.objects.filter(owner=person.user, actor=admin.email).values_list("address", flat=True)
    ) == {"127.0.0.1"}


def test_the_last_admin_stays(admin):
    with transaction.atomic():
        User.objects.exclude(pk=admin.user.pk).update(is_admin=False)
        with pytest.raises(Refusal, match="last admin"):
            people.deactivate(COMMAND_LINE, admin.user)
        with pytest.raises(Refusal, match="last admin"):
            people.set_admin(COMMAND_LINE, admin.user, False)
        transaction.set_rollback(True)


def test_an_admin_mints_keys_only_for_themselves(admin, person):
    admin.web.submit(
        "/keys/new/", name="x", scopes=["read"], owner=person.user.pk, user=person.user.pk
    )
    assert (admin.user.credentials.count(), person.user.credentials.count()) == (1, 0)


def test_settings(admin, policy):
    page = admin.web.submit("/admin/settings/", longest_key_days=0, keep_outputs_days=9000)
    assert (
        page.error_beside("longest_key_days")
        and page.one("[name=keep_outputs_days]")["value"] == "9000"
    )
    admin.web.submit(page, longest_key_days=400)
    assert (Policy.current().longest_key_days, Policy.current().keep_outputs_days) == (400, 9000)
    assert "longest key days to 400" in Event.objects.filter(actor=admin.email).get().summary


def test_a_pending_invitation_is_no_admin_to_fall_back_on(new_person):
    working, invited = new_person(admin=True, password=PASSWORD), new_person(admin=True)
    with transaction.atomic():
        User.objects.exclude(pk__in=[working.user.pk, invited.user.pk]).update(is_admin=False)
        for leave in (people.deactivate, lambda *who: people.set_admin(*who, False)):
            with pytest.raises(Refusal, match="last admin who can sign in"):
                leave(COMMAND_LINE, working.user)
        token = links.password_link(COMMAND_LINE, invited.user).partition("token=")[2]
        people.set_password_by_link("", token, PASSWORD)
        people.set_admin(COMMAND_LINE, working.user, False)
        transaction.set_rollback(True)


def test_a_new_invitees_second_link_tells_of_no_reset(admin):
    email = f"again{admin.user.pk}@example.com"
    first = admin.web.submit("/admin/people/invite/", email=email)
    second = admin.web.submit(first.values("data-shown-once")[0] + "reset-password/")
    visitor = Visitor(admin.url)
    assert visitor.get(first.one("#link").get_text()).status == 404
    welcome = visitor.submit(second.one("#link").get_text(), password=PASSWORD)
    assert "Overview" in welcome.text and "reset" not in welcome.text


def test_a_deactivations_reason_is_shown(admin, new_person):
    person = new_person(password=PASSWORD)
    page = admin.web.submit(page_of(person, "deactivate/"), reason="Contract ended")
    assert "Deactivated, with this reason: Contract ended" in page.text
    assert "Contract ended" in Visitor(person.url).sign_in(person.email, PASSWORD).text
    assert "Contract ended" not in Visitor(person.url).sign_in(person.email, "wrong").text
    assert "with this reason" not in admin.web.submit(page_of(person, "reactivate/")).text


def test_only_what_can_spend_is_counted_as_such(admin, person, new_person):
    capped = new_person()
    able = [person.key(), person.key(tools=("generate",), budget=1)]
    for limits in ({"tools": ("get_generation",)}, {"budget": 0}, {"models": ()}):
        person.key(**limits)
    person.key("read"), capped.key()
    ceilings.set_own(COMMAND_LINE, capped.user, ("read",))
    figure = admin.web.get("/admin/").one("a.figure")
    for owner, expected in ((person, able), (capped, [])):
        page = admin.web.get(f"{figure['href']}&person={owner.user.pk}")
        assert listed(page) == {key.credential.pk for key in expected}


def test_a_client_can_be_edited_and_commas_separate_its_uris(admin):
    uris = ["https://a.example/cb", "https://b.example/cb?x=1,2", "https://c.example/cb"]
    typed = f"{uris[0]}, {uris[1]},{uris[2]},"
    shown = admin.web.submit("/admin/clients/new/", name="Ours", redirect_uris=typed)
    client = Client.objects.get(client_id=shown.one("#client-id").get_text())
    assert client.redirect_uris.split() == uris
    admin.web.submit(f"/admin/clients/{client.pk}/edit/", name="Renamed", redirect_uris=uris[2])
    assert "Renamed wants" in oauth.Flow(admin, client.client_id, uris[2]).consent().text
    assert oauth.Flow(admin, client.client_id, uris[0]).consent().status == 400


def test_an_older_tab_does_not_turn_the_second_factor_off(admin, policy):
    add_authenticator_app(admin)
    older = admin.web.get("/admin/settings/")
    policy(require_second_factor=True)
    asked = admin.web.submit(older, keep_inputs_days=30)
    assert "“Require a second factor” was changed to on" in asked.problems
    admin.web.submit(asked)
    assert (Policy.current().require_second_factor, Policy.current().keep_inputs_days) == (True, 30)


def test_a_flow_refuses_what_changed_after_it_was_read(admin, person, assistant, policy):
    settings, model = Policy.current(), MediaModel.objects.get(pk="qr-code")
    policy(longest_key_days=30)
    User.objects.filter(pk=person.user.pk).update(ceiling=("read",))
    person.user.credentials.update(name="Newer", fragment="stk_new")
    model.credits += 1
    for stale in (
        lambda: change_policy(COMMAND_LINE, settings, longest_key_days=60),
        lambda: ceilings.set_own(COMMAND_LINE, person.user, ("generate",)),
        lambda: credential_edits.rename(COMMAND_LINE, assistant.credential, "Mine"),
        lambda: keys.rotate(COMMAND_LINE, assistant.credential),
        lambda: catalog.save(COMMAND_LINE, model, as_read=model),
    ):
        with pytest.raises(Outdated):
            stale()
