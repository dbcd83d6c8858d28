"""The official client, pointed at a server that the test starts."""

import unittest

import openai

from tests.server.serving import PATIENCE, Server

MODEL = "tiny"


def client_of(server, key="none", strict=True):
    """A strict client checks each response against the package's types."""
    return openai.OpenAI(
        base_url=f"{server.url}/v1",
        api_key=key,
        max_retries=0,
        timeout=PATIENCE,
        http_client=openai.DefaultHttpxClient(trust_env=False),
        _strict_response_validation=strict,
    )


def user(content):
    return [{"role": "user", "content": content}]


class ServerTest(unittest.TestCase):
    @classmethod
    def serve(cls, plan, *flags):
        """One server for all of the class's tests."""
        cls.server = cls.enterClassContext(Server(plan, "--served-model-name", MODEL, *flags))
        cls.client = cls.enterClassContext(client_of(cls.server))
        # The package's types have no room for the nulls that OpenAI itself sends in completions:
        # a chunk's finish_reason, and the logprob of an echoed prompt's first token.
        cls.lenient = cls.enterClassContext(client_of(cls.server, strict=False))

    def complete(self, prompt, extra=None, **options):
        client = self.lenient if options.get("stream") or options.get("echo") else self.client
        options = {"model": MODEL, "temperature": 0} | options
        return client.completions.create(prompt=prompt, extra_body=extra, **options)

    def chat(self, cue=None, extra=None, **options):
        """`cue` picks what a scripted model says."""
        return self.client.chat.completions.create(**self.chat_options(cue, extra, options))

    def streamed_chat(self, cue=None, extra=None, **options):
        """What the client's own helper makes of the chunks."""
        with self.client.chat.completions.stream(
            **self.chat_options(cue, extra, options)
        ) as stream:
            for _ in stream:
                pass
            return stream.current_completion_snapshot

    @staticmethod
    def chat_options(cue, extra, options):
        extra = ({"chat_template_kwargs": {"cue": cue}} if cue else {}) | (extra or {})
        defaults = {"model": MODEL, "messages": user("Hi"), "temperature": 0, "max_tokens": 200}
        return defaults | {"extra_body": extra} | options

    def assert_error(self, response, status, param=None, named=""):
        self.assertEqual(response.status, status, response.body[:500])
        self.assertEqual(response.headers["Content-Type"], "application/json")
        error = openai.types.ErrorObject.model_validate(response.json()["error"], strict=True)
        self.assertEqual(error.param, param, error.message)
        self.assertIn(named, error.message)
        return error
