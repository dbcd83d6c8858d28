"""Rewrites fixtures.jsonl. Run it with `scripts/compare-tokenizers --write-fixtures`."""

from pathlib import Path

from tests.runtime.text.components import Json
from tests.runtime.text.recording import build_cases, load, record, write_lines
from tests.runtime.text.texts import TEXTS, random_texts


def main() -> None:
    texts = TEXTS + random_texts(1)
    bases, cases = build_cases([], 0)
    lines: list[Json] = [{"bases": bases, "texts": texts}]
    for case in cases:
        expected = record(load(bases, case), texts, decode_every=7)
        for earlier in lines[1:]:
            if all(earlier[key] == value for key, value in expected.items()):
                raise SystemExit(f"no text tells {case.name} from {earlier['name']}")
        lines.append({**case._asdict(), **expected})
    write_lines(Path(__file__).with_name("fixtures.jsonl"), lines)


if __name__ == "__main__":
    main()
