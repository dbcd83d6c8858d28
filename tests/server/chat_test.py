"""/v1/chat/completions: templates, streams, logprobs, reasoning and structured output."""

import json
import math
import unittest
from typing import Literal

import pydantic

from tests.server.client import MODEL, ServerTest, user
from tests.server.models import GREETING, TALKER_TEMPLATE, talker
from tests.server.scripted_model import scripted_plan

HELLO = "".join(GREETING)


def json_schema(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def record(**properties):
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed


class Chat(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.serve(talker())

    def prompt_of(self, messages, **extra):
        """The text that the model was given, which /tokenize must agree on."""
        extra |= {"return_token_ids": True}
        ids = self.chat(extra=extra, messages=messages).prompt_token_ids
        tokenized = self.server.request("/tokenize", {"messages": messages} | extra).json()
        self.assertEqual(tokenized["tokens"], ids)
        return self.server.request("/detokenize", {"tokens": ids}).json()["prompt"]

    def test_answers(self):
        for answer in (self.chat("greet"), self.streamed_chat("greet")):
            (choice,) = answer.choices
            self.assertEqual((choice.message.role, choice.message.content), ("assistant", HELLO))
            self.assertEqual((choice.finish_reason, choice.message.tool_calls), ("stop", None))

    def test_the_template_writes_the_only_bos(self):
        messages = [{"role": "system", "content": "Be {{ brief }}"}, *user("Ça va?")]
        self.assertEqual(
            self.prompt_of(messages, chat_template_kwargs={"cue": "greet"}),
            "<|begin|>[system]Be {{ brief }}<|end|>[user]Ça va?<|end|>[assistant]<cue:greet>",
        )

    def test_content_as_parts_null_or_absent(self):
        messages = user([{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}])
        messages += [{"role": "assistant", "content": None}, {"role": "user"}]
        self.assertEqual(
            self.prompt_of(messages, add_generation_prompt=False),
            "<|begin|>[user]One\nTwo<|end|>[assistant]<|end|>[user]<|end|>",
        )

    def test_an_answer_can_be_sent_back(self):
        for message in (ask("greet").choices[0].message for ask in (self.chat, self.streamed_chat)):
            prompt = self.prompt_of([*user("Hi"), message.model_dump(), *user("Again")])
            self.assertIn(f"[assistant]{HELLO}<|end|>", prompt)

    def test_null_is_absent(self):
        fields = "audio frequency_penalty function_call functions logit_bias logprobs metadata n"
        fields += " max_completion_tokens max_tokens modalities parallel_tool_calls prediction seed"
        fields += (
            " presence_penalty reasoning_effort response_format service_tier stop store stream"
        )
        fields += " stream_options temperature tool_choice tools top_logprobs top_p user verbosity"
        answer = self.chat("greet", {"documents": None}, **dict.fromkeys(fields.split()))
        self.assertEqual(answer.choices[0].message.content, HELLO)

    def test_max_completion_tokens_goes_before_max_tokens(self):
        choice = self.chat("greet", max_completion_tokens=2, max_tokens=4).choices[0]
        self.assertEqual((choice.message.content, choice.finish_reason), ("Hello there", "length"))

    def test_each_streamed_choice_has_a_role_first_and_a_reason_last(self):
        *chunks, last = self.chat("greet", n=3, stream=True, stream_options={"include_usage": True})
        for index in range(3):
            parts = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == index]
            nothing = [None] * (len(parts) - 1)
            self.assertEqual([part.delta.role for part in parts], ["assistant", *nothing])
            self.assertEqual([part.finish_reason for part in parts], [*nothing, "stop"])
            self.assertEqual("".join(part.delta.content or "" for part in parts), HELLO)
        self.assertEqual(
            (last.choices, last.usage.completion_tokens), ([], 3 * (len(GREETING) + 1))
        )

    def test_usage_in_every_chunk(self):
        chunks = self.chat("greet", stream=True, stream_options={"continuous_usage_stats": True})
        counts = [chunk.usage.completion_tokens for chunk in chunks]
        self.assertEqual((counts, counts[0], counts[-1]), (sorted(counts), 0, len(GREETING) + 1))

    def test_logprobs(self):
        options = {"logprobs": True, "top_logprobs": 20}
        scores = self.chat("bytes", **options).choices[0].logprobs.content
        self.assertEqual(self.streamed_chat("bytes", **options).choices[0].logprobs.content, scores)
        self.assertEqual(
            b"".join(bytes(score.bytes) for score in scores[:4])[:10], "café 🍰".encode()
        )
        for score in scores:
            top = [entry.logprob for entry in score.top_logprobs]
            self.assertEqual((len(top), top), (20, sorted(top, reverse=True)))
            self.assertEqual((score.top_logprobs[0].token, top[0]), (score.token, score.logprob))
            self.assertAlmostEqual(math.fsum(map(math.exp, top)), 1, delta=1e-4)

    def test_json_that_the_model_would_write_anyway_is_untouched(self):
        schema = json_schema(record(name={"type": "string"}, age={"type": "integer"}))
        for form in ({"type": "text"}, {"type": "json_object"}, schema):
            message = self.chat("json", response_format=form).choices[0].message
            self.assertEqual(message.content, '{"name": "Ada", "age": 36}')

    def test_json_object_overrules_the_model(self):
        for ask in (self.chat, self.streamed_chat):
            choice = ask("greet", response_format={"type": "json_object"}).choices[0]
            self.assertIsInstance(json.loads(choice.message.content), dict)
            self.assertEqual(choice.finish_reason, "stop")

    def test_properties_come_in_the_order_that_was_written(self):
        names = ["zebra", 'a"}{,', "mole"]
        schema = record(**{name: {"const": name} for name in names})
        for extra in (
            {"response_format": json_schema(schema)},
            {"guided_json": json.dumps(schema)},
            {"structured_outputs": {"json": schema}},
        ):
            chat = self.chat("greet", extra).choices[0].message.content
            completion = self.complete("Hi", extra, max_tokens=200).choices[0].text
            for text in (chat, completion):
                self.assertEqual(list(json.loads(text).items()), [(name, name) for name in names])

    def test_the_client_parses_a_pydantic_model_from_sampled_answers(self):
        class Pet(pydantic.BaseModel):
            kind: Literal["cat", "dog"]
            legs: int = pydantic.Field(ge=2, le=4)

        class Owner(pydantic.BaseModel):
            name: str
            pets: list[Pet] = pydantic.Field(min_length=1, max_length=2)
            retired: bool | None

        answer = self.client.chat.completions.parse(
            model=MODEL, messages=user("Hi"), response_format=Owner, n=8, seed=1, max_tokens=2000
        )
        self.assertEqual([type(choice.message.parsed) for choice in answer.choices], [Owner] * 8)


class Reasoning(ServerTest):
    """With `eager` the template opens the thinking, and the model goes on from there."""

    THOUGHT = "Two and two, {so} four."

    @classmethod
    def setUpClass(cls):
        scripts = {
            "think": [
                "<think>",
                "\nTwo and",
                " two, {so}",
                " four.\n",
                "</think>",
                "\n\nIt is",
                " 4.",
            ],
            "blurt": ["Just", " four"],
        }
        template = TALKER_TEMPLATE.replace(
            "message.content", "message.content.split('</think>')[-1]"
        ).replace("{% endif -%}", "{% if eager %}<think>{% endif %}{% endif -%}")
        cls.serve(scripted_plan(scripts, template, plain=["<think>", "</think>"]))

    def parts(self, *arguments, **options):
        """The reasoning and the content, which streaming must not change."""
        found = []
        for ask in (self.chat, self.streamed_chat):
            message = ask(*arguments, **options).choices[0].message
            found.append((getattr(message, "reasoning_content", None), message.content))
        self.assertEqual(*found)
        return found[0]

    def test_thinking_is_split_from_the_answer(self):
        self.assertEqual(self.parts("think"), (self.THOUGHT, "It is 4."))
        details = self.chat("think").usage.completion_tokens_details
        self.assertIn(details.reasoning_tokens, (3, 4, 5))

    def test_the_template_may_open_the_thinking(self):
        eager = {"chat_template_kwargs": {"eager": True}}
        self.assertEqual(self.parts(extra=eager), (self.THOUGHT, "It is 4."))

    def test_no_thinking_and_unfinished_thinking(self):
        self.assertEqual(self.parts("blurt"), (None, "Just four"))
        self.assertEqual(self.parts("think", max_tokens=2), ("Two and", ""))

    def test_no_chunk_holds_both(self):
        for chunk in self.chat("think", stream=True):
            delta = chunk.choices[0].delta
            self.assertFalse(delta.content and getattr(delta, "reasoning_content", None))

    def test_a_schema_binds_only_what_follows_the_thinking(self):
        form = json_schema(record(sum={"enum": [4]}))
        for options in ({"cue": "think"}, {"extra": {"chat_template_kwargs": {"eager": True}}}):
            reasoning, content = self.parts(response_format=form, **options)
            self.assertEqual((reasoning, json.loads(content)), (self.THOUGHT, {"sum": 4}))

    def test_a_completion_is_not_split(self):
        self.assertIn("four.\n</think>\n\nIt is", self.complete("<cue:think>").choices[0].text)


if __name__ == "__main__":
    unittest.main()
