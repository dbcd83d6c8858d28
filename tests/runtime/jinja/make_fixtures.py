"""Writes what jinja2 renders, as transformers sets it up, for jinja_test.

usage: python -m tests.runtime.jinja.make_fixtures [--all FILE]

The committed file has the templates of cases.txt and a sample of generated ones. --all writes every
generated one, and INGOT_JINJA_FIXTURES=FILE makes the test read that.
"""

import argparse
import copy
import itertools
import json
import random
from pathlib import Path

from transformers.utils.chat_template_utils import _compile_jinja_template

HERE = Path(__file__).parent
SAMPLE = 60

VARIABLES = {
    "word": "héllo",
    "numbers": [3, 1, 4, 1, 5],
    "grid": [[1, 2], [3, 4]],
    "user": {"name": "Zoë", "age": 7.5, "tags": ["a", None], "ok": True},
    "schema": {"type": "array", "items": {"type": "string"}},
    "people": [
        {"name": "b", "age": 40, "pet": 1},
        {"name": "C", "age": 9},
        {"name": "a", "age": 40},
    ],
    "huge": [2**64 - 1, -(10**25)],
}

VALUES = "missing none true 0 -7 3 2.5 '' word '12' 'A\\nb' [] numbers (1,2) {} user"
OPERATORS = "== != < >= in + - ~ * / // ** and or"
FILTERS = """abs capitalize default(1) e first float indent int items|list join last length list
    lower max reverse|list round sort string sum title tojson trim unique|list upper"""
TESTS = """boolean callable defined false float integer iterable lower mapping none number sequence
    string true undefined upper"""


def written():
    lines = (HERE / "cases.txt").read_text().split("\n\n", 1)[1].splitlines()
    return [line.replace("⏎", "\n") for line in lines]


def spaced(rng):
    """Tags with random white space control, amid random white space."""

    def gap():
        return "".join(rng.choices([" ", "\t", "\n", "\r\n", "x"], k=rng.randrange(4)))

    def tag(start, inside, end):
        signs = ["", "", "-"] + ([] if start == "{{" else ["+"])
        return f"{gap()}{start}{rng.choice(signs)} {inside} {rng.choice(signs)}{end}"

    middle = [tag("{{", "1", "}}"), tag("{#", "c", "#}"), tag("{%", "set a = 1", "%}")]
    rng.shuffle(middle)
    return tag("{%", "if true", "%}") + "".join(middle) + tag("{%", "endif", "%}") + gap()


def generated(rng):
    """Families of templates."""
    product = itertools.product
    values, operators, filters, tests = map(str.split, (VALUES, OPERATORS, FILTERS, TESTS))
    # Python gives a complex number.
    unreal = "(-7) ** (2.5)"
    bounds = ["", "-9", "-2", "0", "1", "9"]
    expressions = [
        [f"({a}) {op} ({b})" for a, op, b in product(values, operators, values)],
        [f"({value})|{name}" for value, name in product(values, filters)],
        [f"({value}) is {name}" for value, name in product(values, tests)],
        [f"({a})[{b}]" for a, b in product(values, values)],
        [
            f"{name}[{a}:{b}:{step}]"
            for name, a, b, step in product(["word", "numbers"], bounds, bounds, bounds)
        ],
    ]
    families = [
        ["{{ " + each + " }}" for each in family if each != unreal] for family in expressions
    ]
    return [*families, [spaced(rng) for _ in range(1000)]]


def outcome(source):
    """The text, or None for any error."""
    try:
        # `indent` appends to a list, even in the sandbox.
        return _compile_jinja_template(source).render(**copy.deepcopy(VARIABLES))
    except Exception:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FILE")
    everything = parser.parse_args().all
    rng = random.Random(1)
    sources = written()
    for family in generated(rng):
        sources += family if everything else rng.sample(family, SAMPLE)
    lines = [VARIABLES] + [[source, outcome(source)] for source in sources]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    (everything or HERE / "fixtures.jsonl").write_text(text)


if __name__ == "__main__":
    main()
