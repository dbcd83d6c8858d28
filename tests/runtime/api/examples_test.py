"""The programs in runtime/examples, on libingot.so."""

import socket
import subprocess
import sys
import unittest

from tests.tools.harness import (
    BIN,
    REFUSED,
    ROOT,
    CommandTest,
    chat_plan,
    expected_greedy,
    ingot,
    new_folder,
    run,
    shared_plan,
)

EXAMPLES = BIN.parent / "examples"
GREEDY = expected_greedy("llama")


def continuation(prompt):
    plan = shared_plan("llama", "--exact")
    return ingot("run", plan, "--prompt", prompt, "--max-tokens", 64).stdout


class Generate(CommandTest):
    def test_continues_as_transformers_does(self):
        text = run(EXAMPLES / "generate", shared_plan("llama", "--exact"), GREEDY["prompt"]).stdout
        self.assertEqual(text, continuation(GREEDY["prompt"]))
        self.assertTrue(text.startswith(GREEDY["text"][:-1]), text)

    def test_reports_an_error(self):
        output = run(EXAMPLES / "generate", "missing.plan", "a", status=REFUSED)
        self.assertIn("missing.plan", output.stderr)


class EdgeService(CommandTest):
    def test_serves_clients_at_once_and_stops_on_a_signal(self):
        path = new_folder() / "socket"
        command = [EXAMPLES / "edge_service", shared_plan("llama", "--exact"), path]
        service = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.addCleanup(service.kill)
        self.assertIn(b"listening", service.stdout.readline())

        def ask(line):
            client = self.enterContext(socket.socket(socket.AF_UNIX))
            client.settimeout(120)
            client.connect(str(path))
            client.sendall(line.encode())
            return client

        def answer(client):
            return b"".join(iter(lambda: client.recv(4096), b"")).decode()

        ask("a line that never ends")
        ask("a client that leaves\n").close()
        too_long = ask("~" * 600 + "\n")
        prompts = [f"{GREEDY['prompt']} {number}" for number in range(6)]
        clients = [ask(prompt + "\n") for prompt in prompts]
        for prompt, client in zip(prompts, clients, strict=True):
            self.assertEqual(answer(client) + "\n", continuation(prompt))
        self.assertRegex(answer(too_long), "^error: .*512")

        service.terminate()
        self.assertEqual(service.wait(120), 0)
        self.assertFalse(path.exists())


class Ctypes(CommandTest):
    def test_answers_as_the_command_does(self):
        script = ROOT / "runtime" / "examples" / "chat.py"
        library = f"LD_LIBRARY_PATH={BIN.parent / 'lib'}"
        text = run("env", library, sys.executable, script, chat_plan(), "Why?").stdout
        self.assertEqual(text, ingot("run", chat_plan(), "--chat", "--prompt", "Why?").stdout)
        self.assertGreater(len(text), 1)


if __name__ == "__main__":
    unittest.main()
