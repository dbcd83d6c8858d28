"""Asks a model one question through libingot, with nothing but the standard library.

    LD_LIBRARY_PATH=build/lib python3 chat.py model.plan "Why is the sky blue?"

Each struct declares only its first fields, as far as this program needs them. `size` tells the
library where they end, and the rest take their defaults.
"""

import ctypes as c
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack

TEXT, END, ERROR = 3, 7, 8
WAIT_FOREVER = -1


class String(c.Structure):
    _fields_ = (("data", c.POINTER(c.c_char)), ("size", c.c_size_t))


class OptionalReal(c.Structure):
    _fields_ = (("set", c.c_bool), ("value", c.c_double))


class Error(c.Structure):
    _fields_ = (("size", c.c_size_t), ("status", c.c_int), ("message", c.c_char_p))


class Request(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("prompt", String),
        ("prompt_ids", c.c_void_p),
        ("prompt_id_count", c.c_size_t),
        ("chat", String),
        ("temperature", OptionalReal),
    )


class Event(c.Structure):
    _fields_ = (("size", c.c_size_t), ("type", c.c_int), ("seconds", c.c_double), ("text", String))


ingot = c.CDLL("libingot.so.0")
ingot.ingot_last_error.restype = c.POINTER(Error)
ingot.ingot_stream_next.argtypes = (c.c_void_p, c.c_int64)
ingot.ingot_stream_next.restype = c.POINTER(Event)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(ingot.ingot_last_error().contents.message.decode())


def ask(path: str, question: str) -> Iterator[str]:
    """The answer's text, piece by piece."""
    chat = json.dumps({"messages": [{"role": "user", "content": question}]}).encode()
    request = Request(
        size=c.sizeof(Request),
        chat=String(c.create_string_buffer(chat), len(chat)),
        temperature=OptionalReal(True, 0),
    )
    plan, engine, stream = c.c_void_p(), c.c_void_p(), c.c_void_p()
    with ExitStack() as handles:
        check(ingot.ingot_plan_open(path.encode(), None, c.byref(plan)))
        handles.callback(ingot.ingot_plan_close, plan)
        check(ingot.ingot_engine_load(plan, None, c.byref(engine)))
        handles.callback(ingot.ingot_engine_close, engine)
        check(ingot.ingot_submit(engine, c.byref(request), c.byref(stream)))
        handles.callback(ingot.ingot_stream_close, stream)

        # ctypes lets other Python threads run while this one waits.
        while (event := ingot.ingot_stream_next(stream, WAIT_FOREVER).contents).type != END:
            text = c.string_at(event.text.data, event.text.size).decode()
            if event.type == ERROR:
                raise RuntimeError(text)
            if event.type == TEXT:
                yield text


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} PLAN QUESTION")
    for piece in ask(sys.argv[1], sys.argv[2]):
        print(piece, end="", flush=True)
    print()
