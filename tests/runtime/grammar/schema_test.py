"""Holds runtime/grammar to Python's json, re and jsonschema, through the program walk_grammar."""

import datetime
import ipaddress
import json
import os
import random
import re
import subprocess
import unicodedata
import unittest
import uuid
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator

PROGRAM = Path(os.environ["INGOT_BIN"]).parent / "tests/bin/walk_grammar"
ROUNDS = int(os.environ.get("INGOT_GRAMMAR_ROUNDS", "1"))
INTEGER, NUMBER, STRING = ({"type": name} for name in ("integer", "number", "string"))


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def pet(kind):
    return {"type": "object", "properties": {"kind": {"const": kind, "default": kind}}}


TREE = {"type": "object", "properties": {"v": INTEGER, "kids": {"items": {"$ref": "#"}}}}
# Each schema, with documents that it must take.
CASES = [
    ({"type": "object"}, [{}, {"a": [1, -2.5e-7, None, {"": '"\\\n\x01é😀'}], "b": True}]),
    ({"type": ["string", "null"], "title": "T", "x-mine": 1}, ["", None]),
    (record(z=STRING, a=NUMBER) | {"additionalProperties": False}, [{"z": "s", "a": 1e30}]),
    ({"properties": dict.fromkeys("abc", INTEGER), "required": ["b"]}, [{"b": 1, "c": 2}, 5]),
    (record(ab=INTEGER) | {"additionalProperties": STRING}, [{"ab": 1, "a": "", "abc": "x"}]),
    ({"type": "object", "required": ["x"], "additionalProperties": INTEGER}, [{"x": 1, "y": 2}]),
    ({"type": "object", "propertyNames": {"enum": ["a", "b", 1]}}, [{"b": 1, "a": 2}]),
    ({"type": "object", "propertyNames": {"pattern": "^x", "maxLength": 3}}, [{"xyz": 1}]),
    (TREE, [{"v": 1, "kids": [{"kids": [{}]}, {"v": 2}]}]),
    ({"$ref": "#/$defs/a%20b~1", "minimum": 5, "$defs": {"a b/": INTEGER}}, [5, 2**63]),
    ({"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 4}, [[1, 2], [1, 2, 3, 4]]),
    ({"type": "array", "prefixItems": [INTEGER, STRING], "items": False}, [[], [1], [1, ""]]),
    ({"type": "string", "minLength": 2, "maxLength": 3}, ["ab", "😀\né"]),
    ({"enum": [1, 12, "é\n", None, [1, {"a": 2}]]}, [1, 12, None, [1, {"a": 2}]]),
    ({"enum": ["a", "bb", 3, 4.0, 4.5], "type": ["string", "integer"], "minLength": 2}, ["bb", 3]),
    ({"allOf": [record(a=NUMBER), record(a=INTEGER, b=STRING)]}, [{"a": 1, "b": ""}]),
    ({"oneOf": [record(t={"const": 1}, v=STRING), record(t={"const": 2})]}, [{"t": 2}]),
    ({"oneOf": [pet("cat"), pet("dog")], "discriminator": {"propertyName": "kind"}},
     [{"kind": "dog"}]),
    ({"type": "number", "exclusiveMinimum": 0}, [1e-20, 0.5, 3e40]),
    ({"type": "number", "exclusiveMinimum": 0.1, "exclusiveMaximum": 0.10000000000000003}, []),
    ({"type": "integer", "exclusiveMinimum": 2**63, "maximum": 2**63 + 2}, [2**63 + 1]),
    ({"type": "number", "minimum": -1.7976931348623157e308, "maximum": -1e22}, [-(10**23)]),
    ({"type": "integer", "multipleOf": 7, "minimum": -20}, [-14, 0, 7007]),
]  # fmt: skip

PATTERNS = [
    "", "ab", "^a", "b$", "^a|b$", "^(a|b1)*$", "^a{2}b{1,2}1{2,}$", r"^\d+(\.\d\d?)?$",
    r"^[\w.-]{2,3}$", "^.é?$", "^(?:a?)*b+?$", r"^\S\s\D\W$", r'^["\\]\x61\u00e9?$', "(^a|1)(b|$)",
    "^[^a-b]+$", "^[à-\U0001f600]+$", "^(?P<n>a)[-1]$",
]  # fmt: skip

# ECMA-262's \s.
SPACES = "\t-\r\u2028\u2029\ufeff" + "".join(
    c for c in map(chr, range(0x10000)) if unicodedata.category(c) == "Zs"
)

LABEL = "(?!-)[a-zA-Z0-9-]{1,63}(?<!-)"
# Each format, with a reader that rejects a wrong text and a text that must be taken.
FORMATS = {
    "date": (datetime.date.fromisoformat, "2000-02-29"),
    "time": (lambda text: datetime.time.fromisoformat(text).tzinfo, "23:59:59.25-08:00"),
    "date-time": (lambda t: datetime.datetime.fromisoformat(t).tzinfo, "2024-12-31T00:00:00Z"),
    "duration": (re.compile(r"P(?=.)(\d+[YMDW])*(T(\d+[HMS])+)?").fullmatch, "P1Y2M3DT4H5M6S"),
    "email": (re.compile(rf"[^@. ]+(\.[^@. ]+)*@{LABEL}(\.{LABEL})+").fullmatch, "a.b+c@d.test"),
    "hostname": (re.compile(rf"{LABEL}(\.{LABEL})*").fullmatch, "a-b.test"),
    "ipv4": (ipaddress.IPv4Address, "192.0.2.255"),
    "ipv6": (ipaddress.IPv6Address, "2001:db8::1"),
    "uri": (lambda text: urlsplit(text).scheme, "https://a.test:8/b/c%20?d=e#f"),
    "uuid": (uuid.UUID, str(uuid.UUID(int=2**127))),
    "uuid4": (lambda text: uuid.UUID(text).version == 4, str(uuid.UUID(int=5, version=4))),
}


def random_schema(rng, depth):
    def inner():
        return random_schema(rng, depth - 1)

    def several():
        return [inner() for _ in range(rng.randint(1, 3))]

    values = [None, True, 2, 3, 2.5, "", "a", "ab", [], [2], {}, {"a": 2}, {"b": "a"}]
    types = ["null", "boolean", "integer", "number", "string", "array", "object"]
    makers = {
        "type": lambda: rng.sample(types, rng.randint(1, 2)),
        "enum": lambda: rng.sample(values, 6),
        "pattern": lambda: rng.choice(["^a", "^[ab]*$", "b"]),
        "required": lambda: rng.sample("abc", rng.randint(0, 2)),
    }
    for key in "minimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems":
        makers[key] = lambda: rng.randint(0, 3)
    if depth > 0:
        makers["properties"] = lambda: dict(zip("abc", several(), strict=False))
        makers |= dict.fromkeys(["items", "additionalProperties", "propertyNames"], inner)
        makers |= dict.fromkeys(["prefixItems", "allOf", "anyOf", "oneOf"], several)
    if rng.random() < 0.1:
        return rng.random() < 0.5
    keys = rng.sample(list(makers), rng.randint(1, 4)) + ["type"] * rng.randint(0, 1)
    return {key: makers[key]() for key in keys}


class Schemas(unittest.TestCase):
    def setUp(self):
        pipe = subprocess.PIPE
        process = subprocess.Popen([PROGRAM], stdin=pipe, stdout=pipe, encoding="utf-8")
        self.process = self.enterContext(process)
        self.rng = random.Random(1)

    def ask(self, schema, walks=0, texts=()):
        request = {"schema": json.dumps(schema), "walks": walks, "texts": list(texts)}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def assert_valid(self, schema, answer):
        self.assertNotIn("error", answer, schema)
        for text in answer["walks"]:
            value = json.loads(text)
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # No lone surrogate.
            self.assertTrue(Draft202012Validator(schema).is_valid(value), (schema, text))

    def assert_takes(self, schema, expected):
        answer = self.ask(schema, texts=expected)
        if not any(expected.values()) and "accepts no value" in answer.get("error", ""):
            return
        self.assertNotIn("error", answer, schema)
        wrong = [t for t, ok in zip(expected, answer["accepted"], strict=True) if ok != expected[t]]
        self.assertEqual(wrong, [], schema)

    def test_walks_are_valid_and_valid_documents_are_taken(self):
        styles = [{}, {"indent": 4, "ensure_ascii": False}, {"separators": (",", ":")}]
        for schema, documents in CASES:
            self.assert_valid(schema, self.ask(schema, 25 * ROUNDS))
            texts = [json.dumps(document, **style) for document in documents for style in styles]
            self.assert_takes(schema, dict.fromkeys(texts, True))

    def test_random_schemas_give_valid_walks(self):
        compiled = 0
        for _ in range(300 * ROUNDS):
            schema = random_schema(self.rng, 2)
            answer = self.ask(schema, 5)
            if not re.search("accepts no value|may both hold", answer.get("error", "")):
                self.assert_valid(schema, answer)
                compiled += 1
        self.assertGreater(compiled, 200 * ROUNDS)

    def test_properties_come_in_order_and_none_is_invented(self):
        texts = {'{"z":1,"a":1}': True, '{"a":1,"z":1}': False, '{"z":1,"a":1,"b":1}': False}
        self.assert_takes(record(z=INTEGER, a=INTEGER), texts)
        texts = {'{"a":1,"b":""}': True, '{"a":1,"a":""}': False, r'{"a":1,"\u0061":""}': False}
        self.assert_takes(record(a=INTEGER) | {"additionalProperties": STRING}, texts)

    def test_numbers_are_taken_exactly_within_their_bounds(self):
        def number():
            return Decimal(self.rng.randint(-1100, 1100)).scaleb(-self.rng.randint(0, 3))

        for _ in range(100 * ROUNDS):
            low, high = sorted([number(), number()])
            low_key = self.rng.choice(["minimum", "exclusiveMinimum"])
            high_key = self.rng.choice(["maximum", "exclusiveMaximum"])
            kind = self.rng.choice(["integer", "number"])
            schema = {"type": kind, low_key: float(low), high_key: float(high)}
            if self.rng.random() < 0.3:
                schema["multipleOf"] = self.rng.choice([3, 0.25, 1.5])
            near = [
                b + Decimal(d) for b in (low, high) for d in ("0", "-0.001", "0.001", "1", "-1")
            ]
            texts = [f"{n.normalize() + 0:f}" for n in near + [number() for _ in range(30)]]
            texts += [str(int(n)) for n in near]
            validator = Draft202012Validator(schema)
            self.assert_takes(schema, {t: validator.is_valid(json.loads(t)) for t in texts})

    def test_patterns_agree_with_re(self):
        for pattern in PATTERNS:
            schema = STRING | {"pattern": pattern, "maxLength": 5}
            in_python = pattern.replace(r"\s", f"[{SPACES}]").replace(r"\S", f"[^{SPACES}]")
            finds = re.compile(in_python, re.ASCII).search
            strings = [json.loads(text) for text in self.ask(schema, 20)["walks"]]
            for _ in range(1000):
                strings.append("".join(self.rng.choices('aab11. é"😀', k=self.rng.randint(0, 6))))
            expected = {s: len(s) <= 5 and bool(finds(s)) for s in strings}
            self.assert_takes(
                schema, {json.dumps(s, ensure_ascii=False): ok for s, ok in expected.items()}
            )

    def test_formats(self):
        for name, (read, example) in FORMATS.items():
            answer = self.ask(STRING | {"format": name}, 40 * ROUNDS, [json.dumps(example)])
            self.assertEqual(answer.get("accepted"), [True], (name, answer))
            for text in answer["walks"]:
                self.assertTrue(read(json.loads(text)), (name, text))

    def test_dates_follow_the_calendar(self):
        first = datetime.date(1899, 1, 1)
        real = {str(first + datetime.timedelta(days)) for days in range(110 * 366)}
        years = 1900, 1996, 2000, 2001, 2004
        dates = [f"{y}-{m:02}-{d:02}" for y in years for m in range(14) for d in range(33)]
        self.assert_takes({"format": "date"}, {f'"{date}"': date in real for date in dates})


if __name__ == "__main__":
    unittest.main()
