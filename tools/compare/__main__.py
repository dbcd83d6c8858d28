"""Compiles a checkpoint and compares the plan's answers with transformers' in f32.

Other flags go to `ingot compile`. The plan is built with --exact unless --quantize or --inexact
is given. Exits with 1 if a line says FAIL.
"""

import argparse
import itertools
import math
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.compare.metrics import mean_kl_divergence, worst_relative_error
from tools.compare.oracle import Oracle
from tools.compare.programs import Plan
from tools.compare.text import english_text

EXACT_TOLERANCE = 1e-3
GREEDY_TOKENS = 64
PROMPT_WORDS = 24


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    passed: bool | None = None  # None for a figure that is only reported.


def shared_prefix(got: Sequence[object], want: Sequence[object]) -> int:
    pairs = zip(got, want, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def compare_tokens(plan: Plan, oracle: Oracle) -> Finding:
    got, want = plan.encode(english_text()), oracle.encode(english_text())
    if got == want:
        return Finding("token ids", f"all {len(want)} equal", True)
    at = shared_prefix(got, want)
    return Finding("token ids", f"at {at}: {got[at : at + 4]}, not {want[at : at + 4]}", False)


def compare_logits(plan: Plan, oracle: Oracle, tokens: int, exact: bool) -> Iterator[Finding]:
    ids = oracle.encode(english_text())[: min(tokens, oracle.context)]
    got, want = plan.logits(ids), oracle.logits(ids)
    error = worst_relative_error(got, want)
    detail = f"{error:.2e} relative L2 at the worst of {len(ids)} positions"
    if exact:
        yield Finding(
            "logits", f"{detail}; the limit is {EXACT_TOLERANCE}", error <= EXACT_TOLERANCE
        )
    else:
        yield Finding("logits", detail, None if math.isfinite(error) else False)
    yield Finding("KL from f32", f"{mean_kl_divergence(got, want):.3e} nats a token")


def compare_greedy(plan: Plan, oracle: Oracle, exact: bool) -> Iterator[Finding]:
    prompt = " ".join(english_text().split()[:PROMPT_WORDS])
    prompt_ids = oracle.encode(prompt)
    want = oracle.greedy(prompt_ids, GREEDY_TOKENS)

    # `run` prints text, which can hide a difference in ids; so ask `score` for each choice too.
    got = plan.logits(prompt_ids + want[:-1])[len(prompt_ids) - 1 :].argmax(axis=1).tolist()
    equal = sum(mine == theirs for mine, theirs in zip(got, want, strict=True))
    yield Finding("greedy ids", f"{equal} of {len(want)} equal", got == want if exact else None)

    until_stop = list(itertools.takewhile(lambda token: token not in oracle.stop_ids, want))
    want_text = oracle.decode(until_stop)
    got_text = plan.greedy_text(prompt, GREEDY_TOKENS)
    same = got_text == want_text
    if same:
        detail = f"equal: {want_text!r}"
    else:
        at = shared_prefix(got_text, want_text)
        detail = f"from character {at}: {got_text[at:][:40]!r}, not {want_text[at:][:40]!r}"
    yield Finding("greedy text", detail, same if exact else None)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/compare", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("model", metavar="MODEL", help="a folder or a hub name")
    parser.add_argument("--revision", help="of a hub model")
    parser.add_argument("--quantize", help="report the cost of int8 or int4")
    parser.add_argument("--inexact", action="store_true", help="report the cost of a default plan")
    parser.add_argument("--tokens", type=int, default=256, help="of English to score (256)")
    options, flags = parser.parse_known_args()
    if options.tokens < 2:
        parser.error("--tokens must be at least 2")

    exact = not (options.quantize or options.inexact)
    if exact and "--exact" not in flags:
        flags.append("--exact")
    if options.quantize:
        flags += ["--quantize", options.quantize]
    if options.revision:
        flags += ["--revision", options.revision]

    print(options.model, *flags, flush=True)
    failed = False
    with tempfile.TemporaryDirectory(prefix="ingot-compare-") as folder:
        plan = Plan(options.model, Path(folder) / "model.plan", flags)
        oracle = Oracle(options.model, options.revision)
        for finding in itertools.chain(
            [Finding("plan", f"{plan.path.stat().st_size:,} bytes"), compare_tokens(plan, oracle)],
            compare_logits(plan, oracle, options.tokens, exact),
            compare_greedy(plan, oracle, exact),
        ):
            verdict = {True: "ok", False: "FAIL", None: ""}[finding.passed]
            print(f"{verdict:6}{finding.subject:13}{finding.detail}", flush=True)
            failed |= finding.passed is False
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
