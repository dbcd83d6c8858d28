"""`run --requests`."""

import json
import unittest

from harness import REFUSED, CommandTest, chat_plan, expected_greedy, ingot, new_folder

GREEDY = expected_greedy("llama")
COMPLETION = {"prompt": GREEDY["prompt"], "max_tokens": len(GREEDY["ids"])}
CHAT = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 6}
SWITCH = {"properties": {"on": {"const": True}}, "required": ["on"], "additionalProperties": False}
LAMP = {"type": "function", "function": {"name": "lamp", "parameters": SWITCH}}
WITH_TOOL = CHAT | {"tools": [LAMP], "parallel_tool_calls": False, "max_tokens": 200}


def run_lines(lines, *flags, status=0):
    path = new_folder() / "requests.jsonl"
    texts = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    path.write_bytes(b"\n".join(texts))
    return ingot("run", chat_plan(), "--requests", path, "--threads", 1, *flags, status=status)


def results(output):
    return [json.loads(line) for line in output.stdout.split("\n")[:-1]]


def choices(lines, *flags):
    return [result["choices"] for result in results(run_lines(lines, *flags))]


def chat_answer(*flags):
    words = ("run", chat_plan(), "--chat", "--prompt", "Hi", "--max-tokens", 6)
    return ingot(*words, *flags).stdout[:-1]


class Requests(CommandTest):
    def test_completions_and_chats_mix(self):
        by_ids = {**COMPLETION, "prompt": GREEDY["prompt_ids"], "stream": True}
        text, chat, ids = choices([COMPLETION, CHAT, b" \r", by_ids])
        self.assertEqual(text[0]["text"], GREEDY["text"])
        self.assertEqual(chat[0]["message"]["content"], chat_answer())
        self.assertEqual(ids, text)

    def test_results_keep_their_order_and_do_not_depend_on_the_batch(self):
        lines = [
            {"prompt": f"Line {i}", "max_tokens": 40 - i % 40, "temperature": 1, "seed": i}
            | {"n": 1 + i % 3, "echo": True, "logprobs": 1}
            for i in range(100)
        ]
        batched = choices(lines)
        for line, answer in zip(lines, batched, strict=True):
            self.assertEqual(len(answer), line["n"])
            self.assertTrue(answer[0]["text"].startswith(line["prompt"]))
        self.assertEqual(batched, choices(lines, "--max-batch", 1))

    def test_a_bad_line_gets_an_error_and_disturbs_no_other(self):
        bad = [
            (b"{", None),
            (b"[" * 100_000, None),
            (b'{"prompt": "\xff"}', None),
            ({}, "prompt"),
            ({"prompt": [301]}, "prompt"),
            ({"prompt": ["a", "~" * 600]}, "prompt[1]"),
            ({"prompt": "a", "top_p": 2}, "top_p"),
            ({"messages": [{"role": "developer", "content": "a"}]}, "messages"),
        ]
        output = run_lines([item for line, _ in bad for item in (line, COMPLETION)], status=REFUSED)
        errors, answers = results(output)[0::2], results(output)[1::2]
        self.assertEqual([error["error"]["param"] for error in errors], [name for _, name in bad])
        texts = [answer["choices"][0]["text"] for answer in answers]
        self.assertEqual(texts, [GREEDY["text"]] * len(bad))
        self.assertIn("requests.jsonl:13: top_p", output.stderr)
        self.assertIn("8 of the 16 requests", output.stderr)

    def test_batch_lines_keep_their_ids(self):
        lines = [
            {"custom_id": "good", "method": "POST", "url": "/v1/completions", "body": COMPLETION},
            {"custom_id": "bad", "method": "POST", "url": "/v1/embeddings", "body": COMPLETION},
        ]
        good, bad = results(run_lines(lines, status=REFUSED))
        self.assertEqual((good["custom_id"], good["response"]["status_code"]), ("good", 200))
        self.assertEqual(good["response"]["body"]["choices"][0]["text"], GREEDY["text"])
        self.assertEqual((bad["custom_id"], bad["response"]["status_code"]), ("bad", 400))
        self.assertEqual(bad["response"]["body"]["error"]["param"], "url")

    def test_flags_are_the_defaults_of_each_line(self):
        lines = [{"prompt": GREEDY["prompt"]}, COMPLETION | {"temperature": 0}]
        flags = ("--max-tokens", 30, "--temperature", 2, "--seed", 5)
        unset, spelled = choices(lines, *flags)
        alone = ingot("run", chat_plan(), "--prompt", GREEDY["prompt"], *flags).stdout
        self.assertEqual(unset[0]["text"] + "\n", alone)
        self.assertEqual(spelled[0]["text"], GREEDY["text"])

    def test_chat_makes_each_prompt_a_message(self):
        system = ("--system", "Be brief.")
        (answer,) = choices([{"prompt": "Hi", "max_tokens": 6}], "--chat", *system)
        self.assertEqual(answer[0]["message"]["content"], chat_answer(*system))

    def assert_calls_the_lamp(self, line):
        ((choice,),) = choices([line])
        (call,) = choice["message"]["tool_calls"]
        self.assertEqual(call["function"]["name"], "lamp")
        self.assertEqual(json.loads(call["function"]["arguments"]), {"on": True})
        self.assertEqual(choice["finish_reason"], "tool_calls")

    def test_a_forced_tool_call_has_its_schemas_arguments(self):
        self.assert_calls_the_lamp(WITH_TOOL | {"tool_choice": "required"})

    def test_a_response_format_leaves_the_model_free_to_call_a_tool(self):
        wanted = {"type": "json_schema", "json_schema": {"schema": {"const": [1]}}}

        def starting_with(text):
            token = ingot("tokenize", chat_plan(), "--text", text).stdout.strip()
            return WITH_TOOL | {"response_format": wanted, "logit_bias": {token: 100}}

        self.assert_calls_the_lamp(starting_with("<"))
        ((choice,),) = choices([starting_with("[")])
        self.assertEqual(json.loads(choice["message"]["content"]), [1])

    def test_a_file_with_no_request_is_refused(self):
        self.assertIn("no request", run_lines([b"", b" "], status=REFUSED).stderr)
        self.assert_fails(
            REFUSED, ["absent.jsonl"], "run", chat_plan(), "--requests", "absent.jsonl"
        )


if __name__ == "__main__":
    unittest.main()
