"""Starting, idling and stopping."""

import fcntl
import signal
import time
import unittest
from pathlib import Path

import openai
from harness import MACHINE_FAILED, MODELS, REFUSED, CommandTest, new_folder

from tests.server.client import MODEL, ServerTest, client_of
from tests.server.models import GREETING, talker
from tests.server.scripted_model import ENDLESS
from tests.server.serving import Response, Server, wait_until

ROUTE = "/v1/completions"


def context_switches(process):
    lines = (
        line
        for status in Path(f"/proc/{process.pid}/task").glob("*/status")
        for line in status.read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


class Starting(ServerTest, CommandTest):
    def test_only_health_answers_while_it_loads(self):
        """Holding the cache's lock keeps a server loading."""
        cache = new_folder()
        words = [MODELS / "llama", "--cache-dir", cache, "--device", "cpu"]
        with Server(*words):
            (plan,) = cache.glob("*.plan")
        hidden = plan.rename(cache / "hidden")
        with Path(f"{plan}.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with Server(*words, ready=False) as stopped_early:
                stopped_early.wait_for_log("waiting for another process")
            with Server(*words, ready=False) as server:
                server.wait_for_log("waiting for another process")
                self.assertEqual(server.request("/health").status, 200)
                for response in (server.request("/ready"), server.request(ROUTE, {"prompt": "Hi"})):
                    self.assert_error(response, 503, None, "loading")
                    self.assertIn("Retry-After", response.headers)
                hidden.rename(plan)
                fcntl.flock(lock, fcntl.LOCK_UN)
                wait_until(lambda: server.request("/ready").status == 200, "it is ready")
                self.assertNotIn("compiling", server.log)

    def test_the_log_gives_the_pool(self):
        with Server(talker(), "--kv-tokens", 320, "--max-model-len", 100) as server:
            self.assertIn("KV pool of 320 tokens (160.0 KiB)", server.log)

    def test_a_port_in_use(self):
        with Server(talker()) as server:
            named = [server.port, "--port"]
            self.assert_fails(MACHINE_FAILED, named, "serve", talker(), "--port", server.port)

    def test_a_missing_or_damaged_plan(self):
        plan = new_folder() / "model.plan"
        self.assert_fails(REFUSED, [plan], "serve", plan, "--port", 0)
        plan.write_bytes(talker().read_bytes()[:1000])
        self.assert_fails(REFUSED, [plan], "serve", plan, "--port", 0)

    def test_an_idle_server_never_wakes(self):
        with Server(talker(), threads=2) as server, server.connect():
            self.assertEqual(server.request(ROUTE, {"prompt": "Hi"}).status, 200)

            def sleeps_for_a_second():
                before = context_switches(server.process)
                time.sleep(1)
                return context_switches(server.process) == before

            wait_until(sleeps_for_a_second, "no thread runs")


class Stopping(ServerTest):
    def test_a_signal_lets_running_and_waiting_requests_finish(self):
        for number in (signal.SIGTERM, signal.SIGINT):
            flags = ["--max-num-seqs", 1, "--shutdown-timeout", 1000]
            with Server(talker(), *flags) as server, server.connect():
                with server.begin(ROUTE, ENDLESS):
                    server.wait_for_metrics(requests_running=1)
                    waiter = server.begin(ROUTE, {"prompt": "<cue:greet>", "temperature": 0})
                    server.wait_for_metrics(requests_waiting=1)
                    server.process.send_signal(number)
                    server.wait_for_log("stopping")
                    self.assertEqual(server.request("/health").status, 200)
                    self.assert_error(server.request("/ready"), 503, None, "stopping")
                    self.assert_error(
                        server.request(ROUTE, {"prompt": "Hi"}), 503, None, "stopping"
                    )
                with waiter:
                    response = Response.read(waiter)
                self.assertEqual(response.json()["choices"][0]["text"], "".join(GREETING))
                self.assertEqual(response.headers["Connection"], "close")
                server.wait_for_exit()

    def test_the_deadline_or_a_second_signal_ends_the_rest_with_an_error(self):
        for seconds in (0.2, 1000):
            flags = ["--served-model-name", MODEL, "--shutdown-timeout", seconds]
            with Server(talker(), *flags) as server, server.begin(ROUTE, ENDLESS) as whole:
                server.wait_for_metrics(requests_running=1)
                # Its tokens are all skipped, so the socket has room for the error.
                stream = client_of(server, strict=False).completions.create(
                    model=MODEL, prompt="Hi", stream=True, extra_body=ENDLESS
                )
                server.process.send_signal(signal.SIGTERM)
                server.wait_for_log("stopping")
                if seconds == 1000:
                    server.process.send_signal(signal.SIGTERM)
                with self.assertRaisesRegex(openai.APIError, "the server stopped"):
                    list(stream)
                self.assert_error(Response.read(whole), 503, None, "the server stopped")
                server.wait_for_exit()


if __name__ == "__main__":
    unittest.main()
