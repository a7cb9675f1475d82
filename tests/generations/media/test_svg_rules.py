"""What `svg-render` refuses, and what it decides where a browser gives no one answer."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.errors import Refusal
from studio.generations.media import font_files
from studio.generations.media.svg import document, elements, properties, renderer
from studio.generations.media.svg.fonts import Fonts
from tests.support.pictures import SVG, opened
from tests.support.svg_cases import BOX, CASES, data_url, html, lines, svg

pytestmark = pytest.mark.own_set_up


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(source, width=None):
    fonts = Fonts([])
    return opened(renderer.png_of(document.rewrite(source, width, fonts).source, fonts))


def styled(css):
    return svg(BOX.format(f'style="{css}"'))


@pytest.mark.parametrize(
    ("source", "feature", "remedy"),
    [
        (styled("clip-path:circle(40%)"), "clip-path: 'circle(40%)'", "<clipPath>"),
        (styled("mask:linear-gradient(red,blue)"), "mask:", "<mask>"),
        (styled("fill:linear-gradient(red,blue)"), "linear-gradient", "<linearGradient>"),
        (styled("fill:contrast-color(red)"), "contrast-color", "#rrggbb"),
        (styled("stroke-width:2cqw"), "cqw", "px"),
        (styled("width:round(5px,2px)"), "round(", "the number"),
        (styled("transform:rotate3d(1,1,0,40deg)"), "rotate3d", "matrix()"),
        (styled("offset-path:path('M0 0h9')"), "offset-path", "SVG elements"),
        (styled("outline:2px solid red"), "outline", "SVG elements"),
        (styled("property-of-next-year:on"), "property-of-next-year", "Leave it out"),
        (styled("mix-blend-mode:plus-lighter"), "plus-lighter", "normal"),
        (styled("fill:url(https://example.com/a.svg#g)"), "not loaded", "#id"),
        (svg("", "svg{background:url(a.png)}"), "background", "<image>"),
        (svg("", "svg{background:conic-gradient(red,blue)}"), "conic-gradient", "<rect>"),
        (svg("", "@container (width>1px){a{fill:red}}"), "@container", "plain rules"),
        (svg("", "@media (monochrome){a{fill:red}}"), "monochrome", "rules you want"),
        (lines(">A", css="text::first-letter{fill:red}"), "::first-letter", "<tspan>"),
        (lines('style="text-decoration:underline wavy">A'), "wavy", "solid"),
        (lines(">One<br>two"), "<br>", "<tspan>"),
        (lines(">a\U000f1234"), "U+F1234", "add a font"),
        (html("<table><tr><td>A</td></tr></table>"), "<table>", "SVG elements"),
        (html('<div style="display:grid">A</div>'), "grid", "flex"),
        (html('<div style="position:absolute">A</div>'), "position", "SVG elements"),
        (html("<p>A</p>", "p::before{content:'B'}"), "content", "SVG elements"),
        (html('<span style="filter:blur(2px)">A</span>'), "inline", "inline-block"),
        (svg("<script>document.createElementNS()</script>"), "<script>", "Write out"),
        (svg("<flowRoot><flowPara>A</flowPara></flowRoot>"), "<flowRoot>", "plain text"),
        (
            svg('<rect><animate attributeName="x" by="5" fill="freeze"/></rect>'),
            "relative",
            "from and to",
        ),
        (svg(f'<image href="{data_url("image/png", b"junk")}"/>'), "image inside", "PNG"),
        (
            svg("", f"@font-face{{font-family:A;src:url({data_url('font/woff', b'wOFFjunk')})}}"),
            "@font-face",
            "damaged",
        ),
        (html('<div style="display:inline-block">' * 60 + "</div>" * 60), "nested", "too deeply"),
        (svg("", root='width="0" height="9"'), "width is 0", "above 0"),
        (SVG[:-6], "cut short", "all of it"),
        (SVG[:-20], "cut short", "all of it"),
        (SVG + SVG, "more than one", "by itself"),
    ],
    ids=lambda value: "" if value.startswith("<svg") else value,
)
def test_a_refusal_names_the_feature_and_what_to_write(source, feature, remedy):
    with pytest.raises(Refusal, match=re.escape(feature)) as refused:
        drawn(source)
    assert remedy in str(refused.value)


@pytest.mark.parametrize(
    "prompt",
    [
        f"```svg\n{SVG}\n```",
        f"```xml\r\n<?xml version='1.0'?>\r\n{SVG}\r\n```\r\n",
        f"Here is the <svg> you asked for:\n\n```\n{SVG}\n```\nIt has one <rect>.",
        f"<!-- Made by hand -->\n{SVG}",
        f"```\n{SVG}\n```\nUse it as <img src='a.svg'/> or `<svg>...</svg>`.",
        f"<!-- an <svg> icon -->{SVG} and <img/>",
        f"Here is an <svg> logo: {SVG}",
        f"<html><body>{SVG}</body></html>",
        SVG.replace("<rect", "<script>onclick = () => 1</script><rect"),
    ],
    ids=range(9),
)
def test_what_surrounds_the_svg_is_dropped(prompt):
    assert drawn(prompt).tobytes() == drawn(SVG).tobytes()


@pytest.mark.parametrize(
    "source",
    [
        svg(BOX.format(""), "rect{opacity:0;animation:a 2s infinite} @keyframes a{50%{opacity:1}}"),
        svg(BOX.format(""), "rect{animation:a 2s infinite} @keyframes a{from{transform:scale(0)}}"),
        svg(
            '<rect x="20" y="20" width="80" height="60"><animate attributeName="opacity" values="0;1;0" dur="1s" repeatCount="indefinite"/></rect>'
        ),
    ],
    ids=range(3),
)
def test_an_endless_animation_is_shown_at_its_most_visible(source):
    assert drawn(source).tobytes() == drawn(svg(BOX.format(""))).tobytes()


@pytest.mark.parametrize(
    ("root", "width", "size"),
    [
        ('width="10rem" viewBox="0 0 2 1"', None, (160, 80)),
        ('width="100%" height="100%" viewBox="0 0 30 20"', None, (30, 20)),
        ('width="9" style="width:50px;height:auto" viewBox="0 0 2 1"', None, (50, 25)),
        ('viewBox="0 0 1.5 1"', 300, (300, 200)),
        ("", None, (100, 80)),
    ],
)
def test_the_size_of_the_picture(root, width, size):
    assert drawn(svg(BOX.format(""), root=root), width).size == size


def test_a_picture_without_a_size_holds_its_strokes():
    ring = '<circle cx="50" cy="50" r="40" stroke="red" stroke-width="10"/>'
    assert drawn(svg(ring, root="")).size == (95, 95)


def test_a_font_that_is_missing_gives_way_to_one_of_its_kind():
    def in_family(family):
        return drawn(lines(f'font-family="{family}">Hamburg')).tobytes()

    assert in_family("Playfair Display") == in_family("serif") != in_family("sans-serif")
    assert in_family("Fira Code") == in_family("monospace") != in_family("sans-serif")
    assert in_family("No Such Font") == in_family("sans-serif")


@pytest.mark.parametrize("emoji", ["🇩🇪", "👍🏽", "👩‍💻"])
def test_without_an_emoji_font_the_refusal_names_the_whole_emoji(monkeypatch, emoji):
    monkeypatch.setattr(font_files, "on_this_system", list)
    with pytest.raises(Refusal, match=f"the emoji {emoji} .* add an emoji font"):
        drawn(lines(f">Hi {emoji}"))


def test_a_label_that_is_wider_in_our_font_loses_no_letter():
    label = '<div style="display:table-cell;white-space:nowrap">Start here</div>'
    tight, roomy = (
        drawn(svg(f'<foreignObject width="{width}" height="24">{label}</foreignObject>'))
        for width in (62, 200)
    )
    assert tight.tobytes() == roomy.tobytes() and tight.getbbox()[2] > 62


def test_nothing_multiplies_without_end(monkeypatch):
    monkeypatch.setattr(elements, "MOST_ELEMENTS", 1000)
    uses = "".join(
        f'<g id="g{n + 1}"><use href="#g{n}"/><use href="#g{n}"/></g>' for n in range(40)
    )
    variables = "".join(f"--v{n + 1}:var(--v{n}) var(--v{n});" for n in range(40))
    nested = "a{" + "&+&{" * 40 + "fill:red" + "}" * 41
    for source, cause in (
        (svg(f'<g id="g0"/>{uses}'), "elements"),
        (styled(f"--v0:red;{variables}"), "variable"),
        (svg("", nested), "selector"),
    ):
        with pytest.raises(Refusal, match=cause):
            drawn(source)


ODD_VALUES = st.sampled_from(
    [
        "0",
        "-1",
        "1e999",
        "1e-320",
        "50%",
        "auto",
        "none",
        "",
        ",",
        "/",
        "()",
        "calc()",
        "calc(1/0)",
        "url()",
        "url(#g)",
        "var()",
        "var(5)",
        "rgb()",
        "color()",
        "color(from)",
        "color-mix()",
        "color-mix(in)",
        "light-dark()",
        "linear-gradient()",
        "radial-gradient(at)",
        "linear-gradient(red 0,blue 0)",
        "blur()",
        "drop-shadow()",
        "scale(0)",
        "'a'",
        "red",
        "1px 2px",
        "inherit",
    ]
)
NAMES = st.sampled_from(
    [*properties.PROPERTIES, "font", "border", "background", "flex", "animation", "margin"]
)


@pytest.mark.slow
@settings(max_examples=150, derandomize=True)
@given(
    st.sampled_from(["use", "card", "flex", "spans", "text-on-a-path", "markers"]),
    NAMES,
    ODD_VALUES,
)
def test_an_odd_value_is_drawn_or_refused_but_crashes_nothing(case, name, value):
    source = CASES[case].replace("</style>", f"*{{{name}:{value}!important}}</style>")
    try:
        assert drawn(source).width > 0
    except Refusal as refusal:
        assert "SVG" in str(refusal) or "megapixels" in str(refusal)
