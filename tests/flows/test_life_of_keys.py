"""A credential's whole life, against a simple model."""

from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.support import contract
from tests.support.assistant import Assistant
from tests.support.web import key_in

pytestmark = pytest.mark.slow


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
