"""Tool calls in each convention, from models that are scripted to make them."""

import itertools
import json
import unittest

from tests.server.client import ServerTest, user
from tests.server.models import GENERATION_PROMPT
from tests.server.scripted_model import scripted_plan


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": schema, "strict": True}}


TOOLS = [tool("weather", city={"type": "string"}), tool("clock", zone={"enum": ["UTC", "CET"]})]
WEATHER, CLOCK = ("weather", {"city": "Zürich"}), ("clock", {"zone": "CET"})


def template(before="", opener="", key="arguments", closer="", between="", after=""):
    call = (
        '{"name": "{{ call.function.name }}", "'
        + key
        + '": {{ call.function.arguments | tojson }}}'
    )
    return "".join(
        [
            "{{ bos_token }}{% if tools %}[tools]{{ tools | tojson }}{% endif %}",
            "{% for message in messages %}[{{ message.role }}]{{ message.content }}",
            "{% if message.tool_calls %}" + before + "{% for call in message.tool_calls %}",
            opener + call + closer + "{% if not loop.last %}" + between + "{% endif %}",
            "{% endfor %}" + after + "{% endif %}{{ eos_token }}{% endfor %}",
            GENERATION_PROMPT,
        ]
    )


def weather_tokens(key="arguments"):
    return ['{"na', 'me": "wea', f'ther", "{key}', '": {"ci', b'ty": "Z\xc3', b'\xbcrich"}']


class Convention:
    """A subclass gives a template and the script `call`, which makes the CALLS."""

    CALLS = (WEATHER, CLOCK)
    PREAMBLE = ""
    BARE_CALL = "call"  # The script that makes the CALLS with no PREAMBLE.

    @classmethod
    def serve_script(cls, script, source, scripts=None, **tokens):
        scripts = {"call": script, "talk": ["No", " need."]} | (scripts or {})
        cls.serve(scripted_plan(scripts, source, **tokens))

    def ask(self, cue, **options):
        """The text, the calls and the reason, which streaming must not change."""
        found = []
        for ask in (self.chat, self.streamed_chat):
            choice = ask(cue, **{"tools": TOOLS} | options).choices[0]
            calls = choice.message.tool_calls or []
            self.assertEqual(len({call.id for call in calls if call.id}), len(calls))
            self.assertTrue(all(call.type == "function" for call in calls))
            made = tuple((call.function.name, call.function.arguments) for call in calls)
            found.append((choice.message.content or "", made, choice.finish_reason))
        self.assertEqual(*found)
        text, made, reason = found[0]
        return text.strip(), tuple((name, json.loads(value)) for name, value in made), reason

    def test_calls(self):
        self.assertEqual(self.ask("call"), (self.PREAMBLE, self.CALLS, "tool_calls"))

    def test_only_the_first_part_of_a_streamed_call_names_it(self):
        chunks = self.chat("call", tools=TOOLS, stream=True)
        parts = [part for chunk in chunks for part in chunk.choices[0].delta.tool_calls or []]
        for index, (name, arguments) in enumerate(self.CALLS):
            first, *rest = (part for part in parts if part.index == index)
            self.assertEqual(first.function.name, name)
            self.assertFalse(any(part.id or part.function.name for part in rest))
            text = "".join(part.function.arguments for part in (first, *rest))
            self.assertEqual(json.loads(text), arguments)

    def test_the_model_may_just_talk(self):
        self.assertEqual(self.ask("talk", tool_choice="auto"), ("No need.", (), "stop"))

    def test_none_makes_no_call(self):
        text, calls, reason = self.ask("call", tool_choice="none")
        self.assertEqual((calls, reason), ((), "stop"))
        self.assertIn("Zürich", text)

    def test_required_overrules_the_model(self):
        text, calls, reason = self.ask("talk", tool_choice="required", parallel_tool_calls=False)
        ((name, arguments),) = calls
        self.assertIn((name, *arguments), [("weather", "city"), ("clock", "zone")])
        self.assertEqual((text, reason), ("", "tool_calls"))

    def test_a_named_function_overrules_the_model(self):
        named = {"type": "function", "function": {"name": "clock"}}
        _, ((name, arguments),), _ = self.ask("talk", tool_choice=named)
        self.assertEqual(name, "clock")
        self.assertIn(arguments, [{"zone": "UTC"}, {"zone": "CET"}])

    def test_a_schema_for_the_text_leaves_calls_possible(self):
        schema = {"name": "verdict", "schema": {"const": 7}}
        options = {"response_format": {"type": "json_schema", "json_schema": schema}}
        self.assertEqual(self.ask("talk", **options), ("7", (), "stop"))
        self.assertEqual(self.ask(self.BARE_CALL, **options), ("", self.CALLS, "tool_calls"))

    def test_a_call_and_its_result_go_back_to_the_template(self):
        message = self.chat("call", tools=TOOLS).choices[0].message
        self.assertEqual(message.content is None, not self.PREAMBLE)
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Sunny"}
        options = {"tools": TOOLS, "messages": [*user("Hi"), message, result]}
        answer = self.chat("talk", {"return_token_ids": True}, **options)
        prompt = self.server.request("/detokenize", {"tokens": answer.prompt_token_ids}).json()
        for part in (f"[tools]{json.dumps(TOOLS)}", ': {"city": "Zürich"}}', "[tool]Sunny"):
            self.assertIn(part, prompt["prompt"])


QWEN_TEMPLATE = template(opener="<tool_call>\n", closer="\n</tool_call>", between="{{ '\\n' }}")
QWEN_MARKERS = ["<tool_call>", "</tool_call>"]
# A token leads one way only, so the markers between the calls are spelled out.
QWEN_CALLS = [
    *("<tool_call>", "\n", *weather_tokens(), "}\n</tool", "_call>\n<to"),
    *('ol_call>\n{"name": "clock", "arguments": {"zone"', ': "CET"}}\n', "</tool_call>"),
]


class ThinkingQwen(ServerTest):
    def test_thinking_comes_before_the_calls(self):
        scripts = {"think": ["<think>", "Which tool?", "</think>", "\n\n", *QWEN_CALLS]}
        source = "{# Thinks in <think>. #}" + QWEN_TEMPLATE
        self.serve(scripted_plan(scripts, source, plain=[*QWEN_MARKERS, "<think>", "</think>"]))
        for ask, choice in itertools.product((self.chat, self.streamed_chat), ("auto", "required")):
            message = ask("think", tools=TOOLS, tool_choice=choice).choices[0].message
            calls = [
                (c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls
            ]
            self.assertEqual((message.reasoning_content, calls), ("Which tool?", [WEATHER, CLOCK]))


class Qwen(Convention, ServerTest):
    PREAMBLE = "Let me look."
    BARE_CALL = "bare"
    SYLLABLES = tuple(f"{number} " * 20 for number in range(30))

    @classmethod
    def setUpClass(cls):
        start = '<tool_call>{"name": "weather", "arguments": {"city": "'
        scripts = {
            "bare": QWEN_CALLS,
            "garble": ["<tool_", "call>\nnot JSON\n</tool_call>"],
            "long": [start, *cls.SYLLABLES, '"}}</tool_call>'],
        }
        script = ["Let me", " look.\n", *QWEN_CALLS]
        cls.serve_script(script, QWEN_TEMPLATE, scripts, plain=QWEN_MARKERS)

    def test_long_arguments(self):
        self.assertEqual(self.ask("long")[1], (("weather", {"city": "".join(self.SYLLABLES)}),))

    def test_what_is_no_call_stays_text(self):
        self.assertEqual(self.ask("garble"), ("<tool_call>\nnot JSON\n</tool_call>", (), "stop"))

    def test_a_call_that_is_cut_short_says_so(self):
        self.assertEqual(
            self.chat("call", tools=TOOLS, max_tokens=9).choices[0].finish_reason, "length"
        )

    def test_one_call_at_most_where_that_is_asked(self):
        self.assertEqual(self.ask("call", parallel_tool_calls=False)[1], (WEATHER,))

    def test_bad_tools_are_refused(self):
        unknown = {"type": "function", "function": {"name": "radio"}}
        unsupported = [tool("weather", city={"not": {"type": "null"}})]
        for fields, param in [
            ({"tools": TOOLS, "tool_choice": unknown}, "tool_choice"),
            ({"tools": TOOLS, "tool_choice": "always"}, "tool_choice"),
            ({"tool_choice": "required"}, "tool_choice"),
            ({"tools": [{"type": "function", "function": {}}]}, "tools[0]"),
            ({"tools": unsupported, "tool_choice": "required"}, "tools[0]"),
        ]:
            response = self.server.request(
                "/v1/chat/completions", {"messages": user("Hi")} | fields
            )
            self.assertEqual(response.status, 400, fields)
            self.assertTrue(response.json()["error"]["param"].startswith(param), response.body)


class Llama3(Convention, ServerTest):
    CALLS = (WEATHER,)

    @classmethod
    def setUpClass(cls):
        script = [*weather_tokens("parameters"), " }"]
        scripts = {"tagged": ["<|python_tag|>", *script], "data": ['{"answer"', ": 42}"]}
        cls.serve_script(script, template(key="parameters"), scripts, special=["<|python_tag|>"])

    def test_a_call_may_have_a_tag(self):
        self.assertEqual(self.ask("tagged"), ("", self.CALLS, "tool_calls"))

    def test_other_json_stays_text(self):
        self.assertEqual(self.ask("data"), ('{"answer": 42}', (), "stop"))


class CallsInAList(Convention):
    @classmethod
    def setUpClass(cls):
        script = [cls.MARKER, " [", *weather_tokens(), '}, {"name": "clock", "arguments":']
        script += [' {"zone": "CET"}', "}]"]
        source = template(before=cls.MARKER + "[", between=", ", after="]")
        cls.serve_script(script, source, special=[cls.MARKER])


class Mistral(CallsInAList, ServerTest):
    MARKER = "[TOOL_CALLS]"

    def test_ids_are_nine_letters_and_digits(self):
        for call in self.chat("call", tools=TOOLS).choices[0].message.tool_calls:
            self.assertRegex(call.id, r"^[A-Za-z0-9]{9}$")


class Granite(CallsInAList, ServerTest):
    MARKER = "<|tool_call|>"


if __name__ == "__main__":
    unittest.main()
