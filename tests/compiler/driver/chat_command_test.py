"""A chat template's way from `ingot compile` into `dump` and `tokenize`."""

import json
import unittest

from tests.tools.harness import (
    MODELS,
    REFUSED,
    WRONG_USAGE,
    CommandTest,
    compile_model,
    copy_of,
    described,
    ingot,
    new_folder,
)

TEMPLATE = """{{ bos_token }}
{%- for message in messages %}
    {%- if message.role == 'robot' %}{{ raise_exception('No robots') }}{% endif %}
    {{- message.role }}: {{ message.content.split('</think>')[-1] }}{{ eos_token }}
{% endfor %}
{% if tools %}Call with <tool_call>: {{ tools | tojson }}{% endif %}
"""


def write(name, text):
    path = new_folder() / name
    path.write_text(text)
    return path


def request(role, **fields):
    messages = [{"role": role, "content": "Hi"}]
    return write("request.json", json.dumps({"messages": messages, **fields}))


class ChatCommandTest(CommandTest):
    def test_the_plan_holds_the_models_template_and_defaults(self):
        model = copy_of("llama")
        (model / "chat_template.jinja").write_text(TEMPLATE)
        (model / "generation_config.json").write_text('{"temperature": 0.6, "top_k": 20}')
        plan = compile_model(model)

        facts = described(plan)
        chat = facts["chat"]
        self.assertEqual((chat["origin"], chat["template"]), ("chat_template.jinja", TEMPLATE))
        self.assertEqual(chat["special_tokens"], {"bos_token": "<|begin|>", "eos_token": "<|end|>"})
        convention = [chat["tools"][key] for key in ("name", "opener", "closer")]
        self.assertEqual(convention, ["hermes", "<tool_call>", "</tool_call>"])
        self.assertEqual(chat["thinking"], {"opener": "<think>", "closer": "</think>"})
        self.assertEqual(facts["sampling"], {"temperature": 0.6, "top_k": 20})

        tools = [{"type": "function", "function": {"name": "f"}}]
        shown = ingot("tokenize", plan, "--request", request("user", tools=tools), "--json").stdout
        self.assertEqual(
            json.loads(shown)["text"],
            f"<|begin|>user: Hi<|end|>\nCall with <tool_call>: {json.dumps(tools)}",
        )
        self.assert_fails(REFUSED, ["No robots"], "tokenize", plan, "--request", request("robot"))

    def test_a_broken_template_can_be_replaced_or_left_out(self):
        model = copy_of("llama")
        (model / "chat_template.jinja").write_text("{{ 1 | nonesuch }}")
        named = ["chat_template.jinja", "line 1", "nonesuch", "--chat-template none"]
        self.assert_fails(REFUSED, named, "compile", model, "-o", new_folder() / "plan")
        for choice, shown in (("none", None), (write("mine.jinja", TEMPLATE), "mine.jinja")):
            plan = compile_model(model, "--chat-template", choice)
            chat = described(plan)["chat"]
            self.assertEqual(chat and chat["origin"], shown)

    def test_the_plan_does_not_replace_the_template(self):
        path = write("mine.jinja", TEMPLATE)
        words = ("compile", MODELS / "llama", "--chat-template", path, "-o", path)
        self.assert_fails(WRONG_USAGE, ["would overwrite"], *words)
        self.assertEqual(path.read_text(), TEMPLATE)


if __name__ == "__main__":
    unittest.main()
