"""The scripted models that several modules serve."""

import functools

from tests.server.scripted_model import scripted_plan

GENERATION_PROMPT = """
{%- if add_generation_prompt %}[assistant]{% if cue %}<cue:{{ cue }}>{% endif %}{% endif -%}
"""

TALKER_TEMPLATE = (
    """
{{- bos_token }}
{%- for message in messages %}
  {%- if message.role not in ['system', 'user', 'assistant'] %}
    {{- raise_exception('Nobody here is a ' ~ message.role) }}
  {%- endif %}
  {{- '[' ~ message.role ~ ']' ~ message.content ~ eos_token }}
{%- endfor %}
"""
    + GENERATION_PROMPT
)

GREETING = ["Hello", " there", ", dear", " reader", "!\n"]
TALKER_SCRIPTS = {
    "greet": GREETING,
    # A cake and a euro sign that span tokens, a byte that starts nothing, and a character cut off.
    "bytes": [
        b"caf\xc3",
        b"\xa9 \xf0\x9f",
        b"\x8d",
        b"\xb0 \xe2\x82",
        b"\xac \xff",
        b" end\xe2\x82",
    ],
    "quote": ['say "\\', "\n\ndata: [DONE]\n\n", "\x00\r\u2028"],
    "special": ["before ", "<|aside|>", "after"],
    "json": ['{"name": "', 'Ada", "age', '": 36}'],
}


@functools.cache
def talker():
    return scripted_plan(TALKER_SCRIPTS, TALKER_TEMPLATE, special=["<|aside|>"])
