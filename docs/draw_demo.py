"""Draw docs/demo.svg from a real run of `git hyphae demo`. To renew it: python docs/draw_demo.py"""

import textwrap
from html import escape
from pathlib import Path

from hyphae.install.demo import run_demo

PICTURE = Path(__file__).with_name("demo.svg")
COLUMNS, CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 100, 8.5, 19, 20
PROMPT_COLOURS = {"desk": "#f0b86e", "laptop": "#7dd3fc"}
TYPED, PRINTED, BACKGROUND = "#ffffff", "#b8c4bc", "#16211b"


def wrapped(text):
    for line in text.splitlines():
        yield from textwrap.wrap(line, COLUMNS, subsequent_indent="     ", break_on_hyphens=False) or [""]


def lines_of(step):
    """The SVG markup of each terminal line of one step."""
    prompt = f"{step['machine']}$"
    first, *rest = map(escape, wrapped(f"{prompt} {step['command']}"))
    coloured_prompt = f'<tspan fill="{PROMPT_COLOURS[step["machine"]]}">{prompt}</tspan>'
    for typed in (coloured_prompt + first.removeprefix(prompt), *rest):
        yield f'<tspan fill="{TYPED}" font-weight="bold">{typed}</tspan>'
    yield from map(escape, wrapped(step["output"]))
    yield ""


def draw():
    lines = [line for step in run_demo() for line in lines_of(step)][:-1]
    width, height = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    texts = [
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}" xml:space="preserve">{line}</text>'
        for number, line in enumerate(lines, start=1)
        if line
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}">',
            f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
            f'<g font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14" fill="{PRINTED}">',
            *texts,
            "</g></svg>\n",
        ]
    )


if __name__ == "__main__":
    PICTURE.write_text(draw(), "utf-8")
