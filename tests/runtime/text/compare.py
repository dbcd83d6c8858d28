"""Compares Ingot with the libraries on many texts. Run it with `scripts/compare-tokenizers`."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Tokenizer

from tests.runtime.text.components import Json
from tests.runtime.text.recording import build_cases, load, load_folder, record, write_lines
from tests.runtime.text.texts import TEXTS, random_texts

SIDE_FILES = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
# Each kind of vocabulary that a model ships is compared on its own.
VOCABULARIES = (("tokenizer.json",), ("tokenizer.model",), ("vocab.json", "merges.txt"))


def find_file(model: str, name: str) -> Path | None:
    if Path(model).is_dir():
        return Path(model, name) if Path(model, name).exists() else None
    try:
        return Path(hf_hub_download(model, name))
    except EntryNotFoundError:
        return None


def real_tokenizers(model: str, scratch: Path) -> Iterator[tuple[Json, Any]]:
    names = [*SIDE_FILES, *(name for files in VOCABULARIES for name in files)]
    found = {name: path for name in names if (path := find_file(model, name))}
    shipped = [files for files in VOCABULARIES if set(files) <= set(found)]
    if not shipped:
        raise SystemExit(f"{model} has no tokenizer")
    for files in shipped:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        whole = files == ("tokenizer.json",)
        for name in found.keys() & (files if whole else (*files, *SIDE_FILES)):
            shutil.copyfile(found[name], folder / name)
        peer = Tokenizer.from_file(str(folder / files[0])) if whole else load_folder(folder)
        yield {"name": f"{model} {files[0]}", "folder": str(folder)}, peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="text_test")
    parser.add_argument("--texts", type=int, default=10_000, help="how many random texts")
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    parser.add_argument("--default-models", default="")
    parser.add_argument("models", nargs="*")
    options = parser.parse_args()

    texts = TEXTS + random_texts(options.texts)
    bases, cases = build_cases(random_texts(300, seed=1), 2000)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        answers = Path(scratch, "answers.jsonl")
        subjects = [(c._asdict(), load(bases, c)) for c in cases if options.only in c.name]
        for model in options.models or options.default_models.split():
            subjects += real_tokenizers(model, Path(scratch))
        for subject, peer in subjects:
            if options.only not in subject["name"]:
                continue
            expected = record(peer, texts, decode_every=1)
            write_lines(answers, [{"bases": bases, "texts": texts}, subject | expected])
            run = subprocess.run(
                [options.program, "--gtest_filter=*Recorded*", "--gtest_brief=1"],
                env={**os.environ, "INGOT_TOKENIZER_FIXTURES": str(answers)},
                capture_output=True,
                text=True,
                check=False,
            )
            results.append(run.returncode == 0 and "[  PASSED  ] 1 test" in run.stdout)
            verdict = "equal" if results[-1] else "DIFFERS\n" + (run.stdout + run.stderr)[:1500]
            counts = f"{len(texts)} texts, {len(expected['decodings'])} decodings"
            print(f"{subject['name']}: {counts}: {verdict}", flush=True)
    print(f"{sum(results)} of {len(results)} tokenizers are equal")
    raise SystemExit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
