"""Properties of the parsers, and of a credential's whole life against a simple model."""

from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from studio.credentials import addresses, keyformat
from studio.errors import Refusal
from studio.tools import narrowing, wire
from tests.support import contract
from tests.support.assistant import Assistant
from tests.support.web import key_in

FRAGMENTS = st.sampled_from([*contract.SELECTED_BY, *",:|+* \t", "read"]) | st.text(max_size=3)
NARROWINGS = st.lists(FRAGMENTS, max_size=8).map("".join)


@given(NARROWINGS.filter(str.strip), NARROWINGS.filter(str.strip))
def test_joining_narrowings_gives_their_union(one, other):
    first, second, both = (
        narrowing.parse(text).by_scope for text in (one, other, f"{one},{other}")
    )
    assert both == first | second <= set(contract.ALL)


@given(
    st.text(st.characters(categories=["L", "P"], exclude_characters="*"), min_size=1).filter(
        lambda text: "e" not in text.lower()
    )
)
def test_unknown_names_select_nothing(text):
    parsed = narrowing.parse(text, text)
    assert not parsed.by_scope and parsed.by_scope is not None
    assert parsed.by_name <= {"upload_input", "download_output"}


@given(st.integers(0, 52), st.sampled_from("0aZ_- "))
def test_any_one_wrong_character_breaks_a_key(place, character):
    key = keyformat.new_key()
    changed = key[:place] + character + key[place + 1 :]
    assert keyformat.is_well_formed(changed) == (changed == key)
    assert keyformat.PATTERN.findall(f'token="{key}";') == [key]


@given(st.text("0123456789abcf.:/-*[], \n#%"))
def test_an_address_list_is_refused_or_reads_back_the_same(text):
    try:
        blocks = addresses.parse(text)
    except Refusal:
        return
    assert addresses.parse(" ".join(blocks or ())) == blocks


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8)
    | st.sampled_from(
        [
            "image-resize",
            "svg-render",
            "qr-code",
            "00000000-0000-4000-8000-000000000000",
            '{"width": 5}',
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["width", "format", "\0"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def penniless(new_person):
    assistant = new_person(credits=0).key()
    return assistant, {
        tool["name"]: list(tool["inputSchema"]["properties"]) for tool in assistant.tools()
    }


@pytest.mark.parametrize("tool", contract.ALL)
@given(data=st.data())
def test_any_arguments_get_a_result(penniless, tool, data):
    assistant, names = penniless
    arguments = data.draw(st.dictionaries(st.sampled_from([*names[tool], "other"]), JSON))
    if tool == "generate":
        arguments.setdefault("modelId", "image-resize")
    assert assistant.result(tool, **arguments)["content"][0]["text"]


@dataclass
class Key:
    page: str
    scopes: set
    budget: int
    secrets: list
    dead_secrets: list = field(default_factory=list)
    holds: set = field(default_factory=set)
    spent: int = 0


def test_a_life_of_keys_and_generations(new_person):
    scope_sets = st.sets(st.sampled_from(["models", "read", "generate"])) | st.just(
        {"read", "generate"}
    )

    class Life(RuleBasedStateMachine):
        keys, generations = Bundle("keys"), Bundle("generations")

        def __init__(self):
            super().__init__()
            self.person = new_person(credits=4)
            self.observer, self.all_keys = self.person.key("read"), []

        def held_and_spent(self):
            return sum(len(key.holds) for key in self.all_keys), sum(
                key.spent for key in self.all_keys
            )

        @rule(target=keys, scopes=scope_sets.filter(bool), budget=st.integers(0, 3))
        def issue(self, scopes, budget):
            shown = self.person.web.submit(
                "/keys/new/", name="k", scopes=list(scopes), budget=budget, budget_period="total"
            )
            self.all_keys.append(
                Key(shown.values("data-shown-once")[0], scopes, budget, [key_in(shown.text)])
            )
            return self.all_keys[-1]

        @rule(key=keys, scopes=scope_sets)
        def narrow(self, key, scopes):
            answer = self.person.web.submit(key.page + "narrow/", scopes=list(scopes))
            if answer.html.select("[name=accepted]"):
                self.person.web.accept(answer)
            if scopes <= key.scopes:
                key.scopes = scopes

        @rule(key=keys, overlap=st.sampled_from([0, 1]))
        def rotate(self, key, overlap):
            shown = self.person.web.submit(key.page + "rotate/", overlap_hours=overlap)
            assert bool(shown.html.select("#key")) == bool(key.secrets)
            if key.secrets:
                key.dead_secrets += [] if overlap else key.secrets
                key.secrets = [key_in(shown.text), *(key.secrets if overlap else [])]

        @rule(key=keys)
        def revoke(self, key):
            self.person.web.submit(key.page + "revoke/")
            key.dead_secrets += key.secrets
            key.secrets, key.holds = [], set()

        def attempt(self, key, tool, **arguments):
            """The result, or None where the model says that access is refused."""
            reply = Assistant(self.person.url, (key.secrets or key.dead_secrets)[-1]).attempt(
                tool, **arguments
            )
            assert reply.status_code == (
                401 if not key.secrets else 200 if "generate" in key.scopes else 403
            )
            return reply.json().get("result")

        @rule(target=generations, key=keys, finishes=st.booleans())
        def generate(self, key, finishes):
            result = self.attempt(
                key, "generate", modelId="qr-code" if finishes else "image-vectorize", prompt="x"
            )
            affordable = sum(self.held_and_spent()) < 4 and len(key.holds) + key.spent < key.budget
            assert result is None or result["isError"] != affordable
            if not (result and affordable):
                return None
            generation_id = result["structuredContent"]["generationId"]
            if finishes:
                self.observer.wait(generation_id)
                key.spent += 1
            else:
                key.holds.add(generation_id)
            return key, generation_id

        @rule(key=keys, made=generations.filter(bool))
        def cancel(self, key, made):
            maker, generation_id = made
            if result := self.attempt(key, "cancel_generation", generationId=generation_id):
                assert result["isError"] == (key is not maker and "read" not in key.scopes)
                if not result["isError"]:
                    maker.holds.discard(generation_id)

        @invariant()
        def the_server_agrees_with_the_model(self):
            held, spent = self.held_and_spent()
            assert self.observer.credits() == (4 - held - spent, held)
            self.person.assert_ledger_adds_up()
            for key in self.all_keys:
                scopes = " ".join(s for s in ("models", "read", "generate") if s in key.scopes)
                assert all(
                    Assistant(self.person.url, s).tool_names() == contract.TOOLS_OF[scopes]
                    for s in key.secrets
                )
                assert all(Assistant(self.person.url, s).status() == 401 for s in key.dead_secrets)

    run_state_machine_as_test(Life, settings=settings(max_examples=12, stateful_step_count=25))


@pytest.mark.parametrize("version", [*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS])
def test_a_reused_frame_gives_what_the_sdk_would(version):
    for facts in ({"balance": 3, "budgetRemaining": None}, {"models": [{"id": "é"}]}):
        result = wire.call_result([{"type": "text", "text": str(facts)}], structuredContent=facts)
        assert wire.shaped_call_result(version, result) == wire.shaped(
            "tools/call", version, result
        )
