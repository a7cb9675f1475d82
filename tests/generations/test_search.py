"""Finding a generation again, by its words, its model and its date."""

from datetime import UTC, datetime

import pytest

from studio.core import text_index
from studio.generations.models import Generation

DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><text>Harbour</text></svg>'


@pytest.fixture(scope="module")
def library(new_person):
    assistant = (person := new_person()).key(rate_limit=None)
    made = {
        "menu": assistant.start(prompt="https://example.com/100%_off", title="Été MENU"),
        "long": assistant.start(prompt="<3 " + "word " * 60 + "lighthouse"),
        "drawing": assistant.start("svg-render", DRAWING, title="夏のポスター"),
    }
    new_person().key().start(prompt="menu")
    old = Generation.objects.filter(pk=made["menu"])
    old.update(created_at=datetime(2026, 3, 5, 23, 30, tzinfo=UTC))
    return person, assistant, {generation_id: name for name, generation_id in made.items()}


def listed(assistant, **arguments):
    return [
        each["generationId"]
        for each in assistant.call("list_generations", **arguments)["generations"]
    ]


def shown(person, **query):
    cards = person.web.get("/generations/", params=query).html.select(".work")
    return [card["id"].removeprefix("generation-") for card in cards]


@pytest.mark.parametrize("few", [1, 2000], ids=["in order", "by the index"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("menu e\u0301té", ["menu"]),
        ('"menu"  example.com', ["menu"]),
        ("menu harbour", []),
        ("0%_", ["menu"]),
        ("%", ["menu"]),
        ("LIGHTH", ["long"]),
        ("harbour", ["drawing"]),
        ("xmlns", []),
        ("夏の", ["drawing"]),
        ('a"b OR * NEAR(', []),
    ],
)
def test_words(library, monkeypatch, few, query, expected):
    person, assistant, names = library
    monkeypatch.setattr(text_index, "_FEW", few)
    assert [names[each] for each in listed(assistant, query=query)] == expected
    assert [names[each] for each in shown(person, q=query)] == expected


def test_model_and_dates(library):
    person, assistant, names = library
    [menu], [drawing] = (
        listed(assistant, until="2026-03-05"),
        listed(assistant, modelId="SVG-render"),
    )
    assert (names[menu], names[drawing]) == ("menu", "drawing")
    assert listed(assistant, since="2026-03-06T00:00+01:00", until="2026-03-06") == [menu]
    assert menu not in listed(assistant, since="2026-03-06")
    assert shown(person, first="2026-03-05", last="2026-03-05") == [menu]
    assert "like 2027-01-31" in assistant.error("list_generations", since="last week")


def test_a_search_reveals_no_more_of_a_prompt_than_a_listing(library):
    lister = library[0].key(tools=("list_generations",))
    assert (len(listed(lister, query="word")), listed(lister, query="lighthouse")) == (1, [])


def test_a_title_can_change_and_goes_with_its_generation(person, assistant):
    done = assistant.call("generate", modelId="qr-code", prompt="a", title="Draft", wait=True)
    page, generation_id = done["pageUrl"], done["generationId"]
    assert "<b>Final</b>" in person.web.submit(page + "title/", name=" <b>Final</b>\n").text
    assert (listed(assistant, query="draft"), listed(assistant, query="final")) == (
        [],
        [generation_id],
    )
    person.web.submit(page + "delete/")
    assert not Generation.objects.filter(
        text_index.containing(Generation, "search_text", ["final"]), owner=person.user
    )


def test_a_key_pasted_into_the_search_stays_out_of_the_url(library):
    person, assistant, _ = library
    sent = person.web.submit("/generations/", "form.filters", follow=False, q=assistant.secret)
    assert sent.status == 303 and assistant.secret not in sent.location
