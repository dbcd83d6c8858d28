"""`run`, `tokenize` and `bench`."""

import json
import math
import unittest

from harness import (
    FIXTURES,
    CommandTest,
    compile_model,
    copy_of,
    edit_config,
    expected_greedy,
    ingot,
    shared_plan,
)

GREEDY = expected_greedy("llama")


def generate(plan, greedy, *flags):
    """As many tokens as the fixture has, after its prompt."""
    count = len(greedy["ids"])
    return ingot("run", plan, "--prompt", greedy["prompt"], "--max-tokens", count, *flags).stdout


def sample(*flags):
    return generate(shared_plan("llama", "--exact"), GREEDY, "--temperature", 1, *flags)


class Run(CommandTest):
    def test_greedy_text_is_that_of_transformers(self):
        # Random weights emit broken UTF-8, so this also holds streaming to whole-text decoding.
        for fixture in FIXTURES:
            with self.subTest(fixture):
                greedy = expected_greedy(fixture)
                text = generate(shared_plan(fixture, "--exact"), greedy, "--temperature", 0)
                self.assertEqual(text, greedy["text"] + "\n")

    def test_stops_at_the_end_of_text_token(self):
        model = copy_of("llama")
        ids = GREEDY["ids"]
        stop = next(place for place in range(3, len(ids)) if ids[place] not in ids[:place])
        edit_config(model, eos_token_id=[1, ids[stop]])
        text = generate(compile_model(model, "--exact"), GREEDY, "--temperature", 0)
        before = generate(shared_plan("llama", "--exact"), {**GREEDY, "ids": ids[:stop]})
        self.assertEqual(text, before)
        self.assertLess(len(text), len(GREEDY["text"]))

    def test_a_seed_fixes_the_text(self):
        self.assertEqual(sample("--seed", 7, "--threads", 1), sample("--seed", 7, "--threads", 3))

    def test_seeds_differ(self):
        self.assertEqual(len({sample("--seed", seed) for seed in range(4)}), 4)

    def test_narrowest_sampling_is_greedy(self):
        for flags in (("--top-k", 1), ("--top-p", 0.0001)):
            with self.subTest(flags):
                self.assertEqual(sample("--seed", 7, *flags), GREEDY["text"] + "\n")


class Tokenize(CommandTest):
    def test_ids_are_those_of_transformers(self):
        for fixture in FIXTURES:
            with self.subTest(fixture):
                greedy, plan = expected_greedy(fixture), shared_plan(fixture, "--exact")
                output = ingot("tokenize", plan, "--text", greedy["prompt"], "--json")
                self.assertEqual(json.loads(output.stdout)["ids"], greedy["prompt_ids"])

    def test_plain_output_suits_score(self):
        output = ingot("tokenize", shared_plan("llama", "--exact"), "--text", GREEDY["prompt"])
        self.assertEqual([int(word) for word in output.stdout.split()], GREEDY["prompt_ids"])


class Bench(CommandTest):
    def test_json_has_both_rates(self):
        flags = ("--prefill", 40, "--decode", 8, "--depth", 130, "--threads", 2, "--repeat", 1)
        rates = json.loads(ingot("bench", shared_plan("llama", "--exact"), *flags, "--json").stdout)
        for key in ("prefill_tokens_per_s", "decode_tokens_per_s"):
            self.assertTrue(0 < rates[key] < math.inf, rates)


if __name__ == "__main__":
    unittest.main()
