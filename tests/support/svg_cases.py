"""SVGs as assistants and drawing tools write them, each 240 by 120 unless it says otherwise."""

import base64
import io

from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image

from studio.generations.media import font_files
from tests.support.pictures import picture

XHTML = 'xmlns="http://www.w3.org/1999/xhtml"'
BOX = '<rect x="20" y="20" width="80" height="60" {}/>'
RED_TO_BLUE = '<linearGradient id="g"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>'


def svg(body, css="", root='width="240" height="120"'):
    # Chromium chooses a font's optical size by the screen, and we by the font size alone.
    style = f"<style>{css} text{{font-optical-sizing:none}}</style>"
    return f'<svg xmlns="http://www.w3.org/2000/svg" {root}>{style}{body}</svg>'


def swatches(*attributes, css="", before=""):
    rects = (
        f'<rect x="{n % 6 * 40}" y="{n // 6 * 40}" width="38" height="38" {each}/>'
        for n, each in enumerate(attributes)
    )
    return svg(before + "".join(rects), css)


def fills(*colors, css=""):
    return swatches(*(f'fill="{color}"' for color in colors), css=css)


def lines(*texts, css="", before=""):
    """Each is the attributes and content of a <text>, like `fill="red">Hello`."""
    rows = (f'<text x="10" y="{22 + 23 * n}" {each}</text>' for n, each in enumerate(texts))
    return svg(before + "".join(rows), css)


def html(body, css="", attributes=""):
    return svg(
        f'<foreignObject x="10" y="5" width="220" height="110" {attributes}>{body}</foreignObject>',
        css,
    )


def data_url(kind, content):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def font_file(family="JetBrains Mono", renamed="Brand Sans", flavor=None, text="Hamburg "):
    """A few letters of a font that we ship, under another name."""
    faces = [face for face in font_files.shipped() if face.family == family and not face.italic]
    font = TTFont(faces[0].path)
    subsetter = subset.Subsetter()
    subsetter.populate(text=text)
    subsetter.subset(font)
    for name in font["name"].names:
        name.string = renamed if name.nameID in (1, 16) else name.string
    font.flavor = flavor
    font.save(file := io.BytesIO())
    return file.getvalue()


def turned_photo():
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture("JPEG", exif=exif, quality=100, subsampling=0)


def mermaid_label(x, y, width, height, text, box="display: table-cell; white-space: nowrap;"):
    return (
        f'<g class="label" transform="translate({x}, {y})"><rect/><foreignObject width="{width}" height="{height}">'
        f'<div {XHTML} style="{box} line-height: 1.5; max-width: 200px; text-align: center;">'
        f'<span class="nodeLabel"><p>{text}</p></span></div></foreignObject></g>'
    )


def drawio_label(frame, text, wrapping):
    return (
        '<g transform="translate(-0.5 -0.5)"><switch><foreignObject pointer-events="none" width="100%" height="100%" '
        'requiredFeatures="http://www.w3.org/TR/SVG11/feature#Extensibility" style="overflow: visible; text-align: left;">'
        f'<div {XHTML} style="display: flex; align-items: unsafe center; justify-content: unsafe center; height: 1px; {frame}">'
        '<div style="box-sizing: border-box; font-size: 0; text-align: center;">'
        '<div style="display: inline-block; font-size: 14px; font-family: Arimo; color: light-dark(#000, #fff); '
        f'line-height: 1.2; pointer-events: all; {wrapping}">{text}</div></div></div></foreignObject>'
        '<text x="60" y="34">Cut sho...</text></switch></g>'
    )


COLOURS = {
    "blending-in-gradients": svg(
        '<linearGradient id="a"><stop stop-color="oklch(.63 .26 29)"/><stop offset="1" stop-color="blue"/></linearGradient>'
        '<linearGradient id="b" color-interpolation="linearRGB"><stop stop-color="red"/><stop offset="1" stop-color="lime"/></linearGradient>'
        '<rect width="240" height="40" fill="url(#a)"/><rect y="40" width="240" height="40" fill="url(#b)"/>',
        "svg{background:linear-gradient(90deg, oklch(.63 .26 29), blue)}",
    ),
    "variables": fills(
        *("var(--c)", "var(--none, blue)", "var(--none, var(--c))", "rgb(var(--parts) / 50%)"),
        *("var(--loop, orange)", "var(--nothing)", "var(--registered)"),
        css=":root{--c:#0a0;--parts:200 0 100;--loop:var(--other);--other:var(--loop);fill:teal}"
        '@property --registered{syntax:"*";inherits:true;initial-value:gold}',
    ),
    "colour-spaces": fills(
        *(
            "oklch(0.65 0.2 145)",
            "oklch(70% 40% 0.1turn / .5)",
            "oklab(0.6 0.1 -0.1)",
            "lab(50 40 -20)",
        ),
        *(
            "lch(60% 50 200deg)",
            "hwb(120 10% 20%)",
            "hsl(200 80% 40%)",
            "hsla(-160, 50%, 50%, 0.6)",
        ),
        *("rgb(0 170 0 / 100%)", "rgba(10%, 50%, 90%, .4)", "#0a08", "RebeccaPurple"),
        *(
            "color(display-p3 0.8 0.3 0.2)",
            "color(srgb-linear .2 .5 .1)",
            "oklch(0.7 0.4 30)",
            "rgb(300 none 99.5)",
        ),
    ),
    "computed-colours": fills(
        *(
            "light-dark(#0a0, red)",
            "color-mix(in srgb, red 30%, blue)",
            "color-mix(in oklch, red, blue)",
        ),
        *(
            "color-mix(in hsl longer hue, red, blue 20%)",
            "color-mix(in srgb, currentColor 40%, transparent)",
        ),
        *(
            "rgb(from teal g r calc(b * 2))",
            "oklch(from #36c calc(l + 0.2) c h / 0.7)",
            "hsl(from red calc(h + 90) s l)",
        ),
        "color(from color(from #eef srgb-linear clamp(0,(0.2*r + 0.7*g - 0.2)*1e9,1) 0 0 / 1) srgb calc(1 + -0.8*r) 0.5 r)",
        "currentColor",
        css="svg{color:crimson}",
    ),
    "dark-scheme": fills("light-dark(red, #0a0)", css="svg{color-scheme:dark}"),
    "mistakes-are-dropped": swatches(
        *(
            'fill="undefined"',
            'fill="red" style="fill:nope"',
            'style="fill:blue;fill:#12"',
            'fill="url(#gone) orange"',
        ),
        *(
            'filter="url(#gone)"',
            'clip-path="url(#gone)"',
            'stroke="red" stroke-width="wide"',
            'style="fill:;opacity:50%"',
        ),
        css="svg{fill:teal}",
    ),
    "gradients": swatches(
        *(
            'fill="url(#g)"',
            "fill=\"url('#turned')\"",
            'fill="url(#round)"',
            'fill="url(#dots)"',
            'fill="none" stroke="url(#g)" stroke-width="6"',
        ),
        before=f'<defs>{RED_TO_BLUE}<linearGradient id="turned" href="#g" gradientTransform="rotate(45 .5 .5)"/>'
        '<radialGradient id="round" r="70%"><stop class="a"/><stop offset="80%" style="stop-color:currentColor;stop-opacity:.5"/></radialGradient>'
        '<pattern id="dots" width="10" height="10" patternUnits="userSpaceOnUse" patternTransform="scale(2)"><circle cx="5" cy="5" r="3"/></pattern></defs>',
        css=".a{stop-color:oklch(0.8 0.15 90)} svg{color:green;fill:purple}",
    ),
}

RULES = {
    "root-selector": svg(BOX.format(""), ":root{fill:#0a0}"),
    "import": svg(
        BOX.format(""),
        "@import url('https://fonts.example/css2?family=Lora:wght@400;700');rect{fill:#0a0}",
    ),
    "selectors": swatches(
        *(
            "",
            "",
            'class="a b"',
            'data-k="yes please"',
            'id="i" style="fill:red"',
            "",
            'class="later" fill="red"',
            "",
        ),
        css="rect:nth-of-type(2n){fill:gold} rect:first-of-type{fill:teal} .a.b{fill:blue} [data-k^=yes]{fill:green}"
        "#i{fill:purple!important} #i ~ rect:not(.later){opacity:.5} :is(.later,.x){fill:pink} rect:hover{fill:red}",
    ),
    "at-rules": swatches(
        *(f'class="{name}"' for name in "abcdefg"),
        css="@media (prefers-color-scheme:dark){.a{fill:red}} @media (prefers-color-scheme:light){.a{fill:green}}"
        "@media screen and (min-width:200px){.b{fill:blue}} @media print{.c{fill:red}} @media (100px <= width <= 300px){.d{fill:gold}}"
        "@supports (fill:red){.e{fill:teal}} @layer low,high; @layer high{.f{fill:pink}} @layer low{rect.f{fill:red}}"
        "svg{ .g{fill:red; &:last-child{fill:purple}} }",
    ),
    "units": svg(
        '<rect x="1rem" y="0.5em" width="3rem" height="calc(50% - 10px)"/><circle class="c"/><rect class="r"/>'
        '<path style="d:path(\'M10 80h40v30z\')"/><rect x="40mm" y="60pt" width="10vw" height="min(2em, 20%)" rx="20%"/>',
        ".c{cx:50%;cy:40px;r:1.5em;fill:teal;stroke:red;stroke-width:.25rem} .r{x:170px;y:5px;width:60px;height:40px;rx:12px}",
    ),
    "use": svg(
        '<defs><circle id="c" r="15" fill="var(--c, gray)" stroke="context-stroke"/><g id="t"><text y="16">Hi</text></g></defs>'
        '<symbol id="s" viewBox="0 0 10 10"><path d="M0 0h14v5H5v5H0z" fill="currentColor"/></symbol>'
        '<use href="#c" x="20" y="20" style="--c:red"/><use href="#c" x="60" y="20" stroke="blue" stroke-width="4"/>'
        '<use href="#s" x="100" y="10" width="40" height="60" color="green" opacity=".6"/><use id="me" href="#me"/>'
        '<use href="#t" x="10" y="70" font-size="30" font-family="serif" transform="rotate(-10)"/>'
    ),
    "selectors-inside-use": svg(
        '<g class="outer"><g id="g"><rect width="40" height="40"/></g></g><use href="#g" x="60"/>',
        ".outer rect{fill:red} #g rect{stroke:gold;stroke-width:6}",
    ),
    "spelled-references": svg(
        RED_TO_BLUE.replace('"g"', '"渐变"')
        + BOX.format('id="é" fill="url(#%E6%B8%90%E5%8F%98)"')
        + '<use href="#%C3%A9" x="100"/>'
    ),
    "shapes": svg(
        '<g fill="gold" stroke="navy" stroke-width="4"><ellipse cx="30" cy="30" rx="20"/><polygon points="60,10 100,10 80,50" stroke-linejoin="round"/>'
        '<polyline points="110 10 130 50 150 10" fill="none" stroke-linecap="square"/><line x1="160" y1="10" x2="95%" y2="40%" stroke-dasharray="8 4"/>'
        '<path d="M10 110a25 25 0 1150 0zM20 100h30l-15-20z" fill-rule="evenodd" paint-order="stroke"/><rect x="80" y="70" width="60" height="40" ry="50"/>'
        '<g visibility="hidden"><rect x="150" y="70" width="20" height="20"/><rect x="180" y="70" width="20" height="20" visibility="visible"/></g>'
        '<rect width="99" height="99" display="none"/><path d="M210 70h20v40oops"/></g>'
    ),
    "path-length": svg(
        '<circle cx="60" cy="60" r="40" fill="none" stroke="teal" stroke-width="14" pathLength="100" stroke-dasharray="70 100" stroke-dashoffset="-10"/>'
    ),
    "non-scaling-stroke": svg(
        '<g fill="none" stroke="navy" stroke-width="5"><circle cx="10" cy="10" r="8" transform="scale(5)" vector-effect="non-scaling-stroke"/>'
        '<svg x="120" width="120" height="120" viewBox="0 0 4 100" preserveAspectRatio="none">'
        '<path d="M0 90L1 20Q2 120 4 30" vector-effect="non-scaling-stroke"/></svg></g>'
    ),
    "markers": svg(
        '<marker id="m" viewBox="0 0 10 10" refX="5" refY="5" markerWidth="4" markerHeight="4" orient="auto-start-reverse">'
        '<path d="M0 0L10 5 0 10z" fill="context-stroke"/></marker><path d="M20 20L120 90 220 30" class="e"/>',
        ".e{marker:url(#m);stroke:crimson;stroke-width:5;fill:none}",
    ),
    "clips-and-masks": svg(
        f'{RED_TO_BLUE}<text id="t" x="5" y="50" font-size="50" font-weight="900">Cl<tspan fill="red">ip</tspan></text>'
        '<clipPath id="c"><use href="#t" y="60"/><circle cx="120" cy="90" r="15"/></clipPath><rect width="140" height="120" fill="url(#g)" clip-path="url(#c)"/>'
        '<mask id="k"><circle cx="190" cy="60" r="40" fill="#aaa"/></mask><rect x="150" y="40" width="90" height="80" fill="green" mask="url(#k)"/>'
    ),
    "transforms": svg(
        '<rect x="20" y="20" width="40" height="20" style="transform:rotate(30deg);transform-box:fill-box;transform-origin:center"/>'
        '<rect width="30" height="20" style="transform:translate(40%, 1em) skewX(-.4rad) scale(150%)" fill="red"/>'
        '<rect x="150" y="20" width="30" height="20" style="rotate:20deg;scale:1.5;translate:10px 20px;transform-origin:150px 20px" fill="teal"/>'
        '<g transform="translate (20,70)rotate(-10 5 5) matrix(1 0 .2 1 0-3)"><rect width="40" height="30" fill="blue"/></g>'
        '<text x="100" y="100" font-size="24" style="transform:scaleX(-1);transform-box:fill-box;transform-origin:50% 50%">Back</text>'
    ),
    "filter-functions": swatches(
        *(
            f'fill="#e07020" style="filter:{each}"'
            for each in (
                "grayscale(1)",
                "sepia(60%)",
                "saturate(2)",
                "hue-rotate(90deg)",
                "invert(.9)",
                "brightness(1.3) contrast(.6)",
                "blur(3px)",
                "opacity(40%)",
            )
        ),
        before='<line x1="100" y1="70" x2="200" y2="70" stroke="blue" stroke-width="6" style="filter:drop-shadow(4px 20px 2px rgb(0 0 0 / .7))"/>',
    ),
    "filters-and-blending": svg(
        '<filter id="f" x="-50%" y="-50%" width="200%" height="200%"><feDropShadow dx="6" dy="6" stdDeviation="3" flood-color="var(--s)"/></filter>'
        + BOX.format('fill="gold" filter="url(#f)"')
        + '<circle cx="160" cy="60" r="35" fill="cyan"/><circle cx="195" cy="60" r="35" fill="magenta" style="mix-blend-mode:multiply"/>',
        "svg{--s:navy}",
    ),
    "filter-primitives": svg(
        '<filter id="s"><feColorMatrix type="saturate" values="2.5"/></filter>'
        '<filter id="d" x="0" y="0" width="1" height="1" color-interpolation-filters="sRGB"><feFlood flood-color="#ff8000"/><feDisplacementMap in="SourceGraphic" scale="30" xChannelSelector="R" yChannelSelector="G"/></filter>'
        '<filter id="l"><feGaussianBlur stdDeviation="6"/><feDiffuseLighting surfaceScale="8"><feDistantLight azimuth="45" elevation="40"/></feDiffuseLighting><feComposite in2="SourceAlpha" operator="in"/></filter>'
        '<rect width="50" height="50" fill="#a87" filter="url(#s)"/><rect x="70" width="60" height="50" filter="url(#d)"/><circle cx="190" cy="60" r="40" filter="url(#l)"/>'
    ),
    "turned-filters": svg(
        '<filter id="f" width="2" height="2"><feDropShadow dx="12" dy="0" stdDeviation="1" flood-color="red"/></filter>'
        '<filter id="b" x="0" y="0" width="1" height="1"><feFlood flood-color="gold"/><feComposite in="SourceGraphic"/></filter>'
        '<rect x="30" y="30" width="40" height="40" filter="url(#f)" transform="rotate(90 50 50)" opacity=".8"/>'
        '<g transform="rotate(-30 160 60)"><circle cx="160" cy="60" r="25" filter="url(#b)"/></g>'
    ),
    "switch": svg(
        '<switch><rect width="99" height="99" fill="red" systemLanguage="de"/><rect width="50" height="50" systemLanguage="fr, en"/><rect width="200" height="20"/></switch>'
    ),
}

ROOTS = {
    "background": svg(BOX.format(""), root='width="240" height="120" style="background:#fde68a"'),
    "letterboxed-background": svg(
        '<circle cx="5" cy="5" r="4"/>',
        "svg{background-color:teal}",
        'width="240" height="120" viewBox="0 0 10 10"',
    ),
    "framed": svg(
        '<rect width="50%" height="100%" fill="teal"/>',
        root='viewBox="0 0 216 96" style="width:240px;height:120px;background:white;border:4px solid navy;border-radius:20px;padding:8px"',
    ),
    "linear-background": svg(
        "",
        root='width="240" height="120" style="background:linear-gradient(135deg, #667eea 0%, gold, #764ba2 80%)"',
    ),
    "layered-background": svg(
        "",
        "svg{background:radial-gradient(circle at 30% 40%, red, transparent 60%), linear-gradient(to top right, navy, teal)}",
    ),
    "view-box-alone": svg(
        '<circle cx="0" cy="0" r="40"/>',
        root='viewBox="-50 -50 240 120" width="100%" style="max-width:240px"',
    ),
    "sliced": svg(
        '<circle cx="5" cy="5" r="4"/>',
        root='width="240" height="120" viewBox="0 0 10 10" preserveAspectRatio="xMinYMax slice" opacity=".5"',
    ),
}

ANIMATIONS = {
    "css-animations": swatches(
        *(f'class="{name}"' for name in "abcdef"),
        css="@keyframes in{to{opacity:1}} @keyframes up{from{opacity:0}to{transform:translateY(50px)}} @keyframes tint{from{fill:teal}to{fill:red}}"
        ".a{opacity:0;animation:in 1s ease-out .5s forwards} .b{animation:up 1s} .c{animation:2s both up, tint 1s forwards}"
        ".d{animation-name:tint;animation-duration:1s;animation-fill-mode:forwards;animation-direction:reverse}"
        ".e{animation:tint 1s 2 alternate both} .f{animation:tint 2s infinite;transition:all 1s}",
    ),
    "smil": svg(
        '<rect width="0" height="20" opacity="0"><animate attributeName="width" from="0" to="150" dur="1s" fill="freeze"/>'
        '<set attributeName="opacity" to="1" begin="1s"/><animate attributeName="fill" to="red" begin="click" dur="1s" fill="freeze"/></rect>'
        '<rect y="30" width="30" height="20" class="a"><animate attributeName="fill" values="red;teal" dur="1s" fill="freeze"/>'
        '<animateTransform attributeName="transform" type="translate" from="0 0" to="60 10" dur="1s" fill="freeze"/></rect>'
        '<path d="M-15-9l30 9-30 9z"><animateMotion path="M20 100Q150 120 200 60" rotate="auto" dur="2s" fill="freeze"/></path>'
        '<circle r="9"><animateMotion path="M30 90h99" dur="2s" repeatCount="indefinite"/></circle>',
        ".a{fill:gold}",
    ),
}

TEXT = {
    "generic-families": lines(
        *(
            f'font-size="18" font-family="{family}">Hamburg fiffl 0123'
            for family in ("serif", "sans-serif", "monospace", "'No Such', Arimo", "Inter")
        )
    ),
    "weights-and-slants": lines(
        *(
            'font-weight="bold">Bold text here',
            'font-weight="300">Light text here',
            'style="font:italic 650 1.2rem/2 Inter">Variable',
        ),
        *(
            'font-family="monospace" font-size="16" font-style="italic">Slanted by us',
            'font-family="Noto Sans" font-weight="bolder">Bolder still',
        ),
    ),
    "symbols-keep-the-font": lines(
        *(
            f'font-size="18" font-family="Roboto, Inter, \'STIX Two Math\'">{text}'
            for text in ("Top ★ office ★", "Go → first → fifth", "Done ✓ fine", "∀x ∈ ℝ, Привет")
        )
    ),
    "emoji": lines(
        *(f'font-size="18">Flag {each} fit' for each in ("🇩🇪", "👍🏽", "👩‍💻", "❤️", "1️⃣🚀"))
    ),
    "anchors-and-baselines": svg(
        "".join(
            f'<text x="{30 + n % 4 * 60}" y="{30 + n // 4 * 55}" font-size="20" text-anchor="{("start", "middle", "end")[n % 3]}" dominant-baseline="{name}">Ag</text>'
            for n, name in enumerate(
                [
                    "auto",
                    "middle",
                    "central",
                    "hanging",
                    "mathematical",
                    "text-before-edge",
                    "text-after-edge",
                    "ideographic",
                ]
            )
        )
    ),
    "inherited-baseline": svg(
        '<g dominant-baseline="hanging" font-size="30"><text x="10" y="20">A<tspan>b</tspan></text></g><text x="99" y="40" alignment-baseline="middle" font-size="30">C</text>'
    ),
    "spans": lines(
        '>\n  One  <tspan font-weight="bold" fill="red"> two </tspan>\n<a href="https://example.com"><tspan opacity=".4">three</tspan></a> ',
        '>x<tspan baseline-shift="super" font-size="70%">2</tspan> H<tspan dy="4">2</tspan><tspan dy="-4">O</tspan><title>Unseen</title>',
        *(
            'dx="0 6 6 6" rotate="0 20 -20">Wobbly',
            'xml:space="preserve">a    b',
            '><tspan x="200" text-anchor="end">right</tspan>',
        ),
    ),
    "spacing-and-case": lines(
        *(
            'letter-spacing="0.2em" word-spacing="10">fine wide',
            'style="text-transform:uppercase">loud straße',
            'textLength="200">stretched out',
        ),
        *(
            'textLength="200" lengthAdjust="spacingAndGlyphs">wide',
            'font-family="Inter" style="font-variant-numeric:tabular-nums">1111 11',
        ),
    ),
    "decorations": lines(
        'text-decoration="underline" fill="blue">Under <tspan fill="red">lined</tspan>',
        'style="text-decoration:line-through">Struck out',
        'font-family="Arimo" font-variant="small-caps">Small Caps',
    ),
    "painted-text": svg(
        f'{RED_TO_BLUE}<text x="10" y="45" font-size="40" font-weight="900" fill="url(#g)">One <tspan font-style="italic">two</tspan></text>'
        '<text x="10" y="100" font-size="40" fill="white" stroke="navy" stroke-width="4" paint-order="stroke" stroke-linejoin="round">Halo</text>'
        '<text x="120" y="100" font-size="40" style="text-shadow:3px 3px 4px red">Glow</text>'
    ),
    "text-on-a-path": svg(
        '<path id="p" d="M20 100Q120-20 220 100" fill="none"/><text font-size="20" dy="-4" text-anchor="middle"><textPath href="#p" startOffset="50%">Around the bend</textPath></text>'
    ),
    "right-to-left": lines(
        *(
            ">שלום 12.5% abc עולם!",
            ">abc مرحبا بالعالم 42",
            'direction="rtl" text-anchor="end">שלום <tspan fill="red">one two</tspan> (עולם).',
        ),
        css='text{font:18px "DejaVu Sans"}',
    ),
    "vertical-text": svg(
        '<text x="40" y="60" font-size="20" text-anchor="middle" writing-mode="tb">Axis label</text>'
    ),
    "embedded-font": lines(
        'font-size="20" font-family="Mine, serif">Hamburg',
        'font-size="20" font-family="Mine, serif">Hamlet',
        css=f"@font-face{{font-family:Mine;src:url({data_url('font/woff2', font_file(flavor='woff2'))}) format('woff2')}}",
    ),
}

HTML = {
    "mermaid-labels": svg(
        mermaid_label(10, 5, 71, 24, "Start here")
        + mermaid_label(120, 5, 104, 48, "<strong>Bold</strong> and <em>italic</em><br/>twice")
        + mermaid_label(
            20,
            65,
            200,
            48,
            "Is it a rather long question that has to wrap?",
            "display: table; white-space: break-spaces; width: 200px;",
        ),
        "svg{font-family:Arimo;font-size:16px} p{margin:0} .label span{color:#333} .nodeLabel p{background-color:rgba(232,232,0,.8)}",
    ),
    "drawio-labels": svg(
        drawio_label(
            "width: 98px; padding-top: 40px; margin-left: 11px;",
            "A label that is <b>wrapped</b> over lines",
            "white-space: normal; word-wrap: normal; text-wrap: wrap; white-space-collapse: preserve;",
        )
        + drawio_label(
            "width: 1px; padding-top: 90px; margin-left: 170px;",
            '<font color="#cc0000">On an edge</font>',
            "background-color: #fff; white-space: nowrap;",
        )
    ),
    "card": html(
        f'<div {XHTML} class="card"><h3>Title</h3><p>Some <mark>marked</mark> text, a well-known <code>x</code><sup>2</sup> and more.</p></div>',
        ".card{background:#fff;border:2px solid teal;border-left:8px solid red;border-radius:10px;padding:6px 10px;box-shadow:3px 3px 4px #0008;margin:0 8px}"
        "h3{margin:0 0 4px} p{margin:8px 0 0;font-size:14px;line-height:18px} code{font-size:12px}",
    ),
    "list": html(
        f'<ol {XHTML} style="margin:4px 0"><li>First</li><li>Second, which is long enough to wrap</li></ol><p {XHTML} style="text-align:right;margin:8px 0">End</p>'
    ),
    "flex": html(
        f'<div {XHTML} style="display:flex;flex-direction:column;height:100%;gap:6px"><div style="display:flex;justify-content:space-between;align-items:center">'
        '<span>Left</span><span style="font-size:24px;background:gold;padding:2px 8px;opacity:.6">Right</span></div>'
        '<div style="flex:1;display:flex;align-items:center;justify-content:center;background:#fff">Centred</div></div>'
    ),
    "table-cell": html(
        f'<div {XHTML} style="display:table;height:100%;width:100%"><div style="display:table-cell;text-align:center;vertical-align:middle">In the middle</div></div>'
    ),
    "clipped-overflow": html(
        f'<div {XHTML} style="width:60px;margin:auto;overflow-wrap:anywhere;font-size:22px">Unbreakablewordsgoonandonandon</div>'
    ),
}

IMAGES = {
    "rasters": svg(
        "".join(
            f'<image x="{n % 3 * 80}" y="{n // 3 * 50}" width="64" href="{url}"/>'
            for n, url in enumerate(
                (
                    *(
                        data_url("image/gif", picture("GIF")),
                        data_url("image/webp", picture("WEBP", lossless=True)),
                    ),
                    *(
                        data_url("image/jpeg", turned_photo()),
                        data_url("image/jpeg", picture()).replace("AAAA", "AA\nAA"),
                    ),
                )
            )
        )
    ),
    "svg-in-svg": svg(
        f'<image x="20" width="180" height="90" href="{data_url("image/svg+xml", svg(BOX.format(""), ":root{fill:oklch(.6 .2 30)}").encode())}"/>'
    ),
}

SPELLINGS = {
    "named-entities": lines(">a&nbsp;&nbsp;b &mdash; &copy; 2027"),
    "bare-ampersand": lines(">Salt & pepper, 1 < 2"),
    "xlink-without-namespace": svg(
        '<rect id="r" width="40" height="40"/><use xlink:href="#r" x="60"/>'
    ),
    "as-in-a-page": "<SVG width=240 height=120 viewbox='0 0 24 12'><!-- a -- b --><rect width=10 height=5 fill=red fill=blue /></SVG>",
    "unclosed-break": html(f"<div {XHTML}>One<br>two</div>"),
    "illustrator": '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY ns_ai "http://ns.example/ai">]>'
    + svg(
        '<switch><foreignObject requiredExtensions="&ns_ai;" width="1" height="1"><i:pgfRef/></foreignObject><g i:extraneous="self">'
        + BOX.format('class="st0"')
        + "</g></switch>",
        "<![CDATA[.st0{fill:#E30613;enable-background:new;}]]>",
        'xmlns:i="&ns_ai;" width="240px" height="120px" xml:space="preserve"',
    ),
    "inkscape": '<?xml version="1.0"?>'
    + svg(
        '<s:namedview id="base"/><metadata><s:rect width="99" height="99"/></metadata>'
        + BOX.format(
            'style="color:#000;font-variant-ligatures:normal;font-variant-position:normal;font-feature-settings:normal;text-indent:0;text-align:start;'
            "text-decoration:none;text-decoration-color:#000000;writing-mode:lr-tb;shape-padding:0;solid-color:#000;line-height:125%;"
            "-inkscape-font-specification:'Sans Bold';vector-effect:none;fill:#00aa88;marker:none;paint-order:markers fill stroke;stop-color:#000\""
        ),
        root='xmlns:s="http://ns.example/sodipodi" width="63.5mm" height="31.75mm" viewBox="0 0 240 120"',
    ),
}

CASES = COLOURS | RULES | ROOTS | ANIMATIONS | TEXT | HTML | IMAGES | SPELLINGS


def set_in(assistant, family):
    return assistant.output(assistant.start("svg-render", lines(f'font-family="{family}">Hamburg')))
