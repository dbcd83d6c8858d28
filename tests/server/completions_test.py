"""/v1/completions, against what transformers computed for the llama fixture."""

import math
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import expected_greedy, expected_logits, ids_file, shared_plan

from tests.server.client import MODEL, ServerTest
from tests.server.models import TALKER_SCRIPTS, talker
from tests.server.scripted_model import as_bytes

GREEDY = expected_greedy("llama")
PROMPT, COUNT = GREEDY["prompt"], len(GREEDY["ids"])
IDS = {"return_token_ids": True}


def log_softmax(row):
    total = math.log(math.fsum(map(math.exp, row)))
    return [value - total for value in row]


def joined_logprobs(chunks):
    parts = [chunk.choices[0].logprobs for chunk in chunks if chunk.choices[0].logprobs]
    keys = ("tokens", "token_logprobs", "top_logprobs", "text_offset")
    return {key: [item for part in parts for item in getattr(part, key)] for key in keys}


class Completions(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.serve(shared_plan("llama", "--exact"))

    def ids(self, extra=None, **options):
        options = {"max_tokens": COUNT} | options
        return self.complete(PROMPT, IDS | (extra or {}), **options).choices[0].token_ids

    def test_lists_the_model(self):
        (model,) = self.client.models.list()
        self.assertEqual((model.id, model.max_model_len), (MODEL, 512))
        self.assertEqual(self.client.models.retrieve(MODEL), model)

    def test_greedy_text_and_usage(self):
        answer = self.complete(PROMPT, IDS, max_tokens=COUNT)
        (choice,) = answer.choices
        self.assertEqual((choice.text, choice.token_ids), (GREEDY["text"], GREEDY["ids"]))
        self.assertEqual((choice.finish_reason, answer.model), ("length", MODEL))
        self.assertEqual(choice.prompt_token_ids, GREEDY["prompt_ids"])
        usage, prompt = answer.usage, len(GREEDY["prompt_ids"])
        counts = (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens)
        self.assertEqual(counts, (prompt, COUNT, prompt + COUNT))

    def test_prompts_as_ids_and_as_lists(self):
        other = self.complete("The", max_tokens=COUNT).choices[0].text
        other_ids = self.server.request("/tokenize", {"prompt": "The"}).json()["tokens"]
        for prompt, texts in [
            (GREEDY["prompt_ids"], [GREEDY["text"]]),
            ([PROMPT, "The"], [GREEDY["text"], other]),
            ([other_ids, GREEDY["prompt_ids"]], [other, GREEDY["text"]]),
        ]:
            choices = self.complete(prompt, max_tokens=COUNT).choices
            self.assertEqual([(c.index, c.text) for c in choices], list(enumerate(texts)))

    def test_n_gives_each_prompt_its_own_seeded_choices(self):
        options = {"temperature": 1.5, "max_tokens": 10, "logit_bias": {1: -100}}
        answer = self.complete([PROMPT, "The"], n=3, seed=5, **options)
        alone = [
            self.complete(prompt, seed=seed, **options)
            for prompt in (PROMPT, "The")
            for seed in (5, 6, 7)
        ]
        self.assertEqual([c.text for c in answer.choices], [a.choices[0].text for a in alone])
        self.assertEqual(len({choice.text for choice in answer.choices}), 6)
        prompts = alone[0].usage.prompt_tokens + alone[3].usage.prompt_tokens
        self.assertEqual(
            (answer.usage.prompt_tokens, answer.usage.completion_tokens), (prompts, 60)
        )

    def test_streamed_text_equals_unstreamed_text(self):
        for seed in range(10):
            options = {
                "temperature": 2,
                "seed": seed,
                "n": 2,
                "max_tokens": 60,
                "stop": ["e ", "th"],
            }
            whole = self.complete([PROMPT, "é"], **options)
            *chunks, last = self.complete(
                [PROMPT, "é"], stream=True, stream_options={"include_usage": True}, **options
            )
            for choice in whole.choices:
                parts = [c.choices[0] for c in chunks if c.choices[0].index == choice.index]
                self.assertEqual("".join(part.text for part in parts), choice.text)
                reasons = [None] * (len(parts) - 1) + [choice.finish_reason]
                self.assertEqual([part.finish_reason for part in parts], reasons)
            self.assertEqual(
                (last.choices, last.usage.total_tokens), ([], whole.usage.total_tokens)
            )
            self.assertEqual({(chunk.id, chunk.usage) for chunk in chunks}, {(last.id, None)})

    def test_echo_scores_a_prompt_as_transformers_does(self):
        ids = [int(word) for word in ids_file("llama").read_text().split()]
        rows = [log_softmax(row) for row in expected_logits("llama")]
        extra = {"return_tokens_as_token_ids": True}
        answer = self.complete(ids, extra, echo=True, max_tokens=0, logprobs=3)
        scores = answer.choices[0].logprobs
        self.assertEqual(scores.tokens, [f"token_id:{id_}" for id_ in ids])
        self.assertEqual((scores.token_logprobs[0], scores.top_logprobs[0]), (None, None))
        self.assertEqual(answer.usage.completion_tokens, 0)
        for position, row in enumerate(rows[:-1], start=1):
            self.assertAlmostEqual(scores.token_logprobs[position], row[ids[position]], delta=1e-3)
            wanted = {*sorted(range(len(row)), key=row.__getitem__)[-3:], ids[position]}
            top = scores.top_logprobs[position]
            self.assertEqual(set(top), {f"token_id:{id_}" for id_ in wanted})
            for id_ in wanted:
                self.assertAlmostEqual(top[f"token_id:{id_}"], row[id_], delta=1e-3)

    def test_generated_logprobs_equal_those_of_the_echoed_text(self):
        generated = self.complete(PROMPT, max_tokens=COUNT, logprobs=0).choices[0].logprobs
        ids = GREEDY["prompt_ids"] + GREEDY["ids"]
        echoed = self.complete(ids, echo=True, max_tokens=0, logprobs=0).choices[0].logprobs
        self.assertEqual(generated.token_logprobs, echoed.token_logprobs[-COUNT:])

    def test_echo_streams_too(self):
        for count in (0, COUNT):
            options = {"echo": True, "max_tokens": count, "logprobs": 2}
            whole = self.complete(PROMPT, **options).choices[0]
            chunks = list(self.complete(PROMPT, stream=True, **options))
            self.assertEqual(whole.text, PROMPT + (GREEDY["text"] if count else ""))
            self.assertEqual("".join(chunk.choices[0].text for chunk in chunks), whole.text)
            self.assertEqual(joined_logprobs(chunks), whole.logprobs.to_dict())

    def test_null_is_absent_and_the_default_length_is_sixteen(self):
        fields = "best_of echo frequency_penalty logit_bias logprobs max_tokens n presence_penalty"
        fields += " seed stop stream stream_options suffix top_p user"
        extra = dict.fromkeys(["top_k", "min_p", "stop_token_ids", "response_format", "unheard_of"])
        self.assertEqual(self.ids(extra, **dict.fromkeys(fields.split())), GREEDY["ids"][:16])

    def test_each_filter_can_leave_only_the_likeliest_token(self):
        hot = {"temperature": 2, "seed": 1}
        self.assertNotEqual(self.ids({"top_k": -1}, **hot), GREEDY["ids"])
        for extra in ({"top_k": 1}, {"top_p": 1e-6}, {"min_p": 1}):
            self.assertEqual(self.ids(extra, **hot), GREEDY["ids"])

    def test_bias_and_penalties(self):
        self.assertEqual(self.ids(logit_bias={"42": 100}), [42] * COUNT)
        self.assertNotIn(287, self.ids(logit_bias={"287": -100}))
        for extra in ({"presence_penalty": 2}, {"frequency_penalty": 2}, {"repetition_penalty": 2}):
            self.assertGreater(len(set(self.ids(extra))), len(set(GREEDY["ids"])))

    def test_stop_ids_and_min_tokens(self):
        choice = self.complete(PROMPT, IDS | {"stop_token_ids": [198]}).choices[0]
        self.assertEqual(choice.token_ids, GREEDY["ids"][: GREEDY["ids"].index(198) + 1])
        self.assertEqual((choice.finish_reason, choice.stop_reason), ("stop", 198))
        self.assertEqual(self.ids(logit_bias={1: 100}), [1])
        self.assertEqual(self.ids({"min_tokens": 3}, logit_bias={1: 100}), [*GREEDY["ids"][:3], 1])
        self.assertEqual(self.ids({"ignore_eos": True}, logit_bias={1: 100}), [1] * COUNT)

    def test_the_context_ends_an_answer(self):
        answer = self.complete([5] * 500, {"ignore_eos": True}, max_tokens=100)
        self.assertEqual(answer.choices[0].finish_reason, "length")
        self.assertIn(answer.usage.total_tokens, (512, 513))

    def test_a_repeated_prefix_comes_from_the_cache(self):
        prompt = list(range(100, 170))
        first, second = (self.complete(prompt, logprobs=1) for _ in range(2))
        cached = [answer.usage.prompt_tokens_details.cached_tokens for answer in (first, second)]
        self.assertEqual(cached, [0, 64])
        self.assertEqual(first.choices, second.choices)

    def test_neighbours_change_no_answer(self):
        def ask(seed):
            return self.complete(
                [seed + 2] * (seed + 1), temperature=1, seed=seed, logprobs=2
            ).choices

        with ThreadPoolExecutor(32) as pool:
            self.assertEqual(list(pool.map(ask, range(32))), [ask(seed) for seed in range(32)])

    def test_tokenize_and_detokenize(self):
        ids = GREEDY["prompt_ids"]
        body = {"model": MODEL, "prompt": PROMPT, "return_token_strs": True}
        found = self.client.post(f"{self.server.url}/tokenize", body=body, cast_to=object)
        self.assertEqual("".join(found.pop("token_strs")), PROMPT)
        self.assertEqual(found, {"tokens": ids, "count": len(ids), "max_model_len": 512})
        body = {"model": MODEL, "tokens": GREEDY["ids"]}
        found = self.client.post(f"{self.server.url}/detokenize", body=body, cast_to=object)
        self.assertEqual(found, {"prompt": GREEDY["text"]})


class Text(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.serve(talker())

    def assert_says(self, cue, text, extra=None, **options):
        choice = self.complete(f"<cue:{cue}>", extra, **options).choices[0]
        chunks = self.complete(f"<cue:{cue}>", extra, stream=True, **options)
        self.assertEqual((choice.text, "".join(c.choices[0].text for c in chunks)), (text, text))
        return choice

    def test_any_bytes_become_valid_utf8_and_stay_inside_their_event(self):
        for cue in ("bytes", "quote"):
            script = TALKER_SCRIPTS[cue]
            for count in range(1, len(script) + 2):
                text = b"".join(map(as_bytes, script[:count])).decode(errors="replace")
                self.assert_says(cue, text, max_tokens=count)

    def test_part_of_a_character_is_named_by_its_bytes(self):
        tokens = self.complete("<cue:bytes>", logprobs=0).choices[0].logprobs.tokens
        self.assertEqual(tokens[2], "bytes:\\x8d")

    def test_stop_strings_span_tokens(self):
        choice = self.assert_says("greet", "Hello th", stop=["reader", "ere, d"])
        self.assertEqual((choice.finish_reason, choice.stop_reason), ("stop", "ere, d"))
        self.assert_says(
            "greet", "Hello there, d", {"include_stop_str_in_output": True}, stop="e, d"
        )
        self.assert_says("greet", "Hello there, dear reader!\n", stop="reader?")

    def test_special_tokens_are_skipped_unless_asked_for(self):
        self.assert_says("special", "before after")
        self.assert_says(
            "special", "before <|aside|>after", {"skip_special_tokens": False}, max_tokens=3
        )

    def test_offsets_point_into_the_text(self):
        choice = self.complete("Né?<cue:greet>", echo=True, logprobs=0).choices[0]
        scores = choice.logprobs
        self.assertEqual((scores.tokens[0], scores.tokens[-1]), ("<|begin|>", "<|end|>"))
        for token, offset in list(zip(scores.tokens, scores.text_offset, strict=True))[1:-1]:
            if not token.startswith("bytes:"):
                self.assertEqual(choice.text[offset : offset + len(token)], token)

    def test_bos_can_be_left_out(self):
        counts = [
            self.complete("ab", {"add_special_tokens": add}).usage.prompt_tokens
            for add in (True, False)
        ]
        self.assertEqual(counts, [3, 2])


class WithoutTokenizer(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.serve(shared_plan("llama", "--exact", "--tokenizer", "none"))

    def test_ids_go_in_and_come_out(self):
        chunks = self.complete(GREEDY["prompt_ids"], IDS, max_tokens=COUNT, stream=True, logprobs=1)
        self.assertEqual([i for chunk in chunks for i in chunk.choices[0].token_ids], GREEDY["ids"])

    def test_text_is_refused(self):
        response = self.server.request("/v1/completions", {"prompt": "Hi"})
        self.assert_error(response, 400, "prompt", "tokenizer")


if __name__ == "__main__":
    unittest.main()
