"""What a voice is given to say for what assistants write, and what is refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.errors import Refusal
from studio.generations.media.speech.scripts import require_readable
from studio.generations.media.speech.sentences import spoken_sentences

MARKUP = {
    "**Buy** fresh *bread*": "Buy fresh bread.",
    "# News\n\n3. One\n4. Two\n   - [x] done\n\n---\n> Quoted": "News. 3: One. 4: Two. done. Quoted.",
    "• Eggs\n• Milk": "Eggs. Milk.",
    "| Plan | API |\n|---|---|\n| Pro | ✓ |\n| Free | ❌ |": "Plan, API. Pro, yes. Free, no.",
    "See [the guide](https://example.com/東京)[^1] ![a cat](c.png)": "See the guide a cat.",
    "```text\nfirst_line\nsecond\n```": "first line. second.",
    "    Indented **prose**": "Indented prose.",
    "[Narrator]: Hello": "Narrator: Hello.",
    "[[Quarterly Budget]] and [[page|its label]]": "Quarterly Budget and its label.",
    "~~Old~~ Salt&nbsp;&amp; <b>pep</b>per<br>Caf&eacute;": "Salt & pepper. Café.",
    "<speak><s>Hi</s><break time='1s'/>there</speak>": "Hi. there.",
    "The <script> tag, dear <name>": "The script tag, dear name.",
    "<style>p { color: red }</style>Hello": "Hello.",
    "<div>&#" + "9" * 5000 + ";Hi</div>": "Hi.",
    "2*3*4": "2 × 3 × 4.",
}
CHARACTERS = {
    "Done ✅ 👨‍👩‍👧 🇫🇷 👍🏽 ★ :)": "Done.",
    "𝐁𝐨𝐥𝐝 Ｗｉｄｅ ❶ ٣ H₂O": "Bold Wide 1 3 H2O.",
    "Nguyễn, Ștefan, Nǐ hǎo, u̲p̲ and café": "Nguyen, Stefan, Ni hao, up and café.",
    "soft\xadly \x0150S": "softly 50S.",
    "Wait—what…now": "Wait, what, now.",
}
MONEY = {
    "$45.50": "45 dollars and 50 cents.",
    "$1, $0.99, $1.01, $5.00": "1 dollar, 99 cents, 1 dollar and 1 cent, 5 dollars.",
    "£3.2, ¥1,500, ₹2,00,000": "3 pounds and 20 pence, 1500 yen, 200000 rupees.",
    "1.234,56 € or 5€": "1234 euros and 56 cents or 5 euros.",
    "USD 45, $5 CAD, R$10": "45 US dollars, 5 Canadian dollars, 10 reais.",
    "$1.5M, €2 billion, $3 million dollars": "1.5 million dollars, 2 billion euros, 3 million dollars.",
    "$10-20, $10k–$20k": "10 to 20 dollars, 10 thousand to 20 thousand dollars.",
    "-$5, $0.005, a $5 bill": "minus 5 dollars, 0.005 dollars, a 5 dollar bill.",
    "€5.000, $3.499, $1.200 billion": "5000 euros, 3.499 dollars, 1.200 billion dollars.",
    "$9/mo": "9 dollars per month.",
    "In 2025 $5 bought more": "In 2025 5 dollars bought more.",
}
DATES = {
    "2026-03-01T09:05:00Z": "March 1st, 2026 at 9 oh 5 UTC.",
    "3/22/2026 or 13.03.2026": "March 22nd, 2026 or March 13th, 2026.",
    "03/04/2026": "3, 4, 2026.",
    "Mon, Jan. 5 and Mar 3-5": "Monday, January 5th and March 3rd to 5th.",
    "Mon–Fri, 9am-5:30 p.m. Jan is in": "Monday to Friday, 9 AM to 5 30 PM. Jan is in.",
    "12:00, 14:00, 3:00 pm": "12 o'clock, 14 hundred, 3 PM.",
}
NOTATION = {
    "1 km, 5kg-10kg, 72°F, 3 m²": "1 kilometer, 5 kilograms to 10 kilograms, 72 degrees Fahrenheit, 3 square meters.",
    "100 MB/s, 1/2 tsp, 1 1/2 cups": "100 megabytes per second, 1 half teaspoon, 1 and 1 half cups.",
    "10-20, 5–10%, 512-1024 MB": "10 to 20, 5 to 10%, 512 to 1024 megabytes.",
    "Call 555-0199 or (415) 555-0100": "Call 5 5 5, 0 1 9 9 or 4 1 5, 5 5 5, 0 1 0 0.",
    "16:9, 4.5/5, 1920x1080, 2x, 10k": "16 to 9, 4.5 out of 5, 1920 by 1080, 2 times, 10 thousand.",
    "~5, <10, A -> B, #1, C#, x^2, 10⁶": "about 5, less than 10, A to B, number 1, C sharp, x squared, 10 to the power of 6.",
    "1\u202f000\u202f000": "1000000.",
    "Dr. Lee vs. Ms. Ray on World War II": "Dr Lee versus Miz Ray on World War 2.",
    "Go to https://www.example.com/my-page?id=7.": "Go to example.com / my page.",
    "Write to jo.lee@example.com": "Write to jo dot lee@example.com.",
}
PLAIN = [
    "COVID-19 hit a 3-year-old's 401k in the 1990s.",
    "I am 1 in 5, and 5G reaches 5m people.",
    "Version 1.2.3 of the IV drip may cost 1,000.",
]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [*(MARKUP | CHARACTERS | MONEY | DATES | NOTATION).items(), *zip(PLAIN, PLAIN, strict=True)],
    ids=lambda text: ascii(text[:30]),
)
def test_english(written, spoken):
    require_readable(written, "en_US")
    assert " ".join(spoken_sentences(written, "en_US")) == spoken


def test_another_language_gets_no_english_words():
    written = "**Preis**: €45,50 für 10-20 km um 14:30 Uhr 🎉"
    assert spoken_sentences(written, "de_DE") == ["Preis: 45,50 € für 10-20 km um 14:30 Uhr."]
    assert spoken_sentences("你好。再见。", "zh_CN") == ["你好。", "再见。"]
    assert spoken_sentences("Nguyễn", "vi_VN") == ["Nguyễn."]


@pytest.mark.parametrize(
    ("text", "script", "reader"),
    [
        ("Say 你好 to them", "Chinese", "zh_CN"),
        ("&#20320;&#22909;", "Chinese", "zh_CN"),
        ("コーヒーと日本茶", "Japanese", "ja_JP"),
        ("Привет, Anna", "Cyrillic", "ru_RU"),
        ("Γειά σου", "Greek", "el_GR"),
        ("مرحبا", "Arabic", "fa_IR"),
        ("नमस्ते", "Devanagari", "hi_IN"),
        ("გამარჯობა", "Georgian", "ka_GE"),
    ],
)
def test_a_script_needs_a_voice_that_reads_it(text, script, reader):
    require_readable(text, reader)
    for other in ("en_US", "te_IN"):
        with pytest.raises(Refusal, match=f"cannot read {script} script.*Translate"):
            require_readable(text, other)


def test_symbols_are_neither_a_foreign_script_nor_words():
    require_readable("ℹ️ π is 3.14, Δt is 5 µs, the 1º in ℝ", "en_US")
    with pytest.raises(Refusal, match="no words"):
        require_readable("🎉 &amp; ***", "en_US")


PIECES = [*"0159$€.,:/-–[]<>*&#|\n kM", "[[", "]]", "pm", "May", "2026", "&#91;", "\x01", "<ol>"]


@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join))
def test_any_text_gives_sentences_without_phonemes_or_commands(text):
    assert not set("".join(spoken_sentences(text, "en_US"))) & set("[]*\x01")
