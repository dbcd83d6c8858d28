"""HTTP itself: framing, limits, keys, CORS, metrics, and clients that leave or stall."""

import contextlib
import json
import socket
import unittest

import openai
from prometheus_client.parser import text_string_to_metric_families

from tests.server.client import MODEL, ServerTest, client_of
from tests.server.models import GREETING, talker
from tests.server.scripted_model import ENDLESS
from tests.server.serving import Response, Server, request_bytes, wait_until

ROUTE = "/v1/completions"
GREET = json.dumps({"prompt": "<cue:greet>", "temperature": 0}).encode()
KEY = "correct-horse-battery"


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def chunked(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    head = request_bytes(ROUTE, None, {"Transfer-Encoding": "chunked"}, "POST")
    return head + b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


class HttpTest(ServerTest):
    def assert_greets(self, response):
        self.assertEqual(response.status, 200, response.body)
        self.assertEqual(response.json()["choices"][0]["text"], "".join(GREETING))


class Framing(HttpTest):
    @classmethod
    def setUpClass(cls):
        cls.serve(talker(), "--max-body-size", "100KB")

    def exchange(self, data):
        with self.server.connect() as connection:
            connection.sendall(data)
            return Response.read(connection)

    def test_one_connection_serves_many_requests(self):
        with self.server.connect() as connection:
            for path, body, status in [
                (ROUTE, {"prompt": "Hi", "stream": True}, 200),
                (ROUTE, {"prompt": ""}, 400),
                ("/nowhere", None, 404),
                (ROUTE, GREET, 200),
            ]:
                connection.sendall(request_bytes(path, body))
                self.assertEqual(Response.read(connection).status, status)

    def test_requests_sent_ahead_are_answered_in_order(self):
        last = request_bytes("/health", None, {"Connection": "close"})
        with self.server.connect() as connection:
            connection.sendall(request_bytes(ROUTE, GREET) * 3 + last)
            data = read_to_end(connection)
        self.assertEqual(data.count(b"dear reader"), 3)
        self.assertTrue(data.endswith(b'{"status":"ok"}'), data)

    def test_a_body_in_chunks_or_byte_by_byte(self):
        self.assert_greets(self.exchange(chunked(GREET, 7)))
        self.assert_greets(self.exchange(chunked(GREET + b" " * 90_000, 80_000)))
        with self.server.connect() as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for byte in request_bytes(ROUTE, GREET):
                connection.sendall(bytes([byte]))
            self.assert_greets(Response.read(connection))

    def test_expect_continue(self):
        headers = {"Expect": "100-continue", "Content-Length": len(GREET)}
        with self.server.begin(ROUTE, b"", headers) as connection:
            self.assertEqual(connection.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
            connection.sendall(GREET)
            self.assert_greets(Response.read(connection))
        with self.server.begin(ROUTE, b"", headers | {"Content-Length": 10**12}) as connection:
            self.assertTrue(connection.recv(100).startswith(b"HTTP/1.1 413 "))

    def test_a_stream_for_http_1_0_is_not_chunked(self):
        with self.server.connect() as connection:
            request = request_bytes(ROUTE, {"prompt": "Hi", "stream": True})
            connection.sendall(request.replace(b"HTTP/1.1", b"HTTP/1.0"))
            head, _, body = read_to_end(connection).partition(b"\r\n\r\n")
        self.assertIn(b"text/event-stream", head)
        self.assertRegex(body, rb"\A(data: \{.*\}\n\n)+data: \[DONE\]\n\n\Z")

    def test_routes_and_methods(self):
        self.assert_error(self.server.request("/completions", GREET), 404, None, "/v1")
        response = self.server.request(ROUTE)
        self.assert_error(response, 405, None, "POST")
        self.assertEqual(response.headers["Allow"], "POST")
        self.assertRegex(response.headers["Date"], r"^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$")
        self.assert_greets(self.server.request(ROUTE + "/?api-version=1", GREET))
        with self.server.begin("/health", None, {"Connection": "close"}, "HEAD") as connection:
            self.assertRegex(read_to_end(connection), rb"(?s)\AHTTP/1.1 200 .*\r\n\r\n\Z")

    def test_limits(self):
        self.assert_greets(self.server.request(ROUTE, GREET.ljust(100_000)))
        self.assert_error(self.server.request(ROUTE, GREET.ljust(100_001)), 413, None, "body")
        self.assert_error(self.exchange(chunked(GREET.ljust(100_001), 999)), 413, None, "body")
        self.assert_error(self.server.request(ROUTE, GREET, {"X": "x" * 40_000}), 431)
        with self.assertRaises(openai.APIStatusError) as caught:
            self.complete("x" * 20_000_000)
        self.assertEqual(caught.exception.status_code, 413)

    def test_what_is_not_http(self):
        for data in [
            b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
            b"GET /health\r\n\r\n",
            request_bytes(ROUTE, b"", {"Content-Length": -1}),
            request_bytes(ROUTE, GREET, {"Transfer-Encoding": "chunked"}),
            request_bytes(ROUTE, GREET, {"Transfer-Encoding": "gzip"}),
            chunked(b"", 1).replace(b"0\r\n\r\n", b"zz\r\n"),
        ]:
            with self.subTest(data=data):
                self.assert_error(self.exchange(data), 400)

    def test_a_clients_text_stays_text(self):
        response = self.server.request("/%0D%0AForged:%201%1B[31m%FF%00")
        self.assert_error(response, 404)
        self.assertNotIn("Forged", response.headers)
        self.assertRegex(self.server.log, r"404 GET /\S+Forged")
        self.assertNotIn("\x1b", self.server.log)
        self.assertNotIn("Forged", "".join(self.server.metrics()))

    def test_cors_is_off(self):
        response = self.server.request("/v1/models", None, {"Origin": "https://app.test"})
        self.assertNotIn("Access-Control-Allow-Origin", response.headers)


class Guards(HttpTest):
    def test_a_key_guards_all_but_the_probes(self):
        for flags, environment in [
            (["--api-key", KEY], {"INGOT_API_KEY": "overruled"}),
            ([], {"INGOT_API_KEY": KEY}),
            ([], {"VLLM_API_KEY": KEY}),
        ]:
            with Server(talker(), "--verbose", *flags, environment=environment) as server:
                self.assertTrue(client_of(server, KEY).models.list().data)
                for wrong in (KEY[:-1], KEY + KEY, KEY.upper(), "overruled"):
                    with self.assertRaises(openai.AuthenticationError):
                        client_of(server, wrong).models.list()
                for path in (
                    ROUTE,
                    "/tokenize",
                    "/metrics",
                    f"/nowhere?key={KEY}",
                    "/%76%31/models",
                ):
                    self.assert_error(server.request(path), 401)
                self.assertEqual(
                    [server.request(p).status for p in ("/health", "/ready")], [200, 200]
                )
                self.assert_greets(server.request(ROUTE, GREET, {"authorization": f"bearer {KEY}"}))
            self.assertNotIn(KEY[:-1], server.log)

    def test_cors_admits_the_origins_named(self):
        allowed, header = "https://app.test", "Access-Control-Allow-Origin"
        with Server(talker(), "--api-key", KEY, "--cors-origin", allowed) as server:
            preflight = server.request(ROUTE, None, {"Origin": allowed}, "OPTIONS")
            self.assertEqual((preflight.status, preflight.headers[header]), (204, allowed))
            self.assertIn("Authorization", preflight.headers["Access-Control-Allow-Headers"])
            for key, status in [(KEY, 200), ("wrong", 401)]:
                headers = {"Origin": allowed, "Authorization": f"Bearer {key}"}
                response = server.request(ROUTE, {"prompt": "Hi", "stream": True}, headers)
                self.assertEqual((response.status, response.headers[header]), (status, allowed))
            other = server.request(ROUTE, None, {"Origin": allowed + ".example"}, "OPTIONS")
            self.assertNotIn(header, other.headers)

    def test_prometheus_reads_the_metrics(self):
        name = 'a "model"\\\n{x}'
        with Server(talker(), "--served-model-name", name) as server:
            self.assert_greets(server.request(ROUTE, GREET))
            families = text_string_to_metric_families(server.request("/metrics").body.decode())
        samples = {sample.name: sample for family in families for sample in family.samples}
        self.assertEqual(samples["ingot_info"].labels["model"], name)
        self.assertEqual(
            samples["ingot_http_responses_total"].labels, {"route": ROUTE, "status": "200"}
        )
        expected = {"prompt_tokens_total": 2, "generated_tokens_total": len(GREETING) + 1}
        expected |= {"time_to_first_token_seconds_count": 1, "queue_seconds_count": 1}
        expected |= {"time_between_tokens_seconds_count": len(GREETING), "request_seconds_count": 1}
        expected |= {"requests_waiting": 0, "kv_usage_ratio": 0}
        self.assertEqual({key: samples[f"ingot_{key}"].value for key in expected}, expected)


class Clients(HttpTest):
    def test_one_that_leaves_frees_its_pages(self):
        with Server(talker()) as server:
            for stream in (False, True):
                with server.begin(ROUTE, ENDLESS | {"stream": stream, "n": 3}):
                    server.wait_for_metrics(requests_running=3)
                    self.assertGreater(server.metrics()["ingot_kv_pages_used"], 0)
                server.wait_until_idle()
            self.assertEqual(server.metrics()['ingot_requests_total{outcome="cancelled"}'], 6)

    def test_a_full_queue_gets_429(self):
        flags = ["--served-model-name", MODEL, "--max-num-seqs", 1, "--max-queued", 2]
        with Server(talker(), *flags) as server:
            self.assert_error(server.request(ROUTE, ENDLESS | {"n": 4}), 400, "n", "at most 3")
            with server.begin(ROUTE, ENDLESS | {"n": 2}):
                server.wait_for_metrics(requests_running=1, requests_waiting=1)
                with self.assertRaises(openai.RateLimitError) as caught:
                    client_of(server).completions.create(model=MODEL, prompt="Hi", n=2, stream=True)
                self.assertEqual(caught.exception.response.headers["Retry-After"], "1")
                server.wait_for_metrics(requests_running=1, requests_waiting=1)
                waiter = server.begin(ROUTE, GREET)
                server.wait_for_metrics(requests_waiting=2)
            with waiter:
                self.assert_greets(Response.read(waiter))

    def test_one_that_stalls_is_timed_out(self):
        with Server(talker(), "--client-timeout", 1) as server, contextlib.ExitStack() as stack:
            silent, in_head, in_body = (stack.enter_context(server.connect()) for _ in range(3))
            in_head.sendall(b"POST /v1/comp")
            in_body.sendall(request_bytes(ROUTE, GREET)[:-1])
            flood = ENDLESS | {"stream": True, "logprobs": 20, "n": 4}
            stack.enter_context(server.begin(ROUTE, flood))
            self.assert_greets(server.request(ROUTE, GREET))
            self.assertEqual(read_to_end(silent), b"")
            self.assert_error(Response.read(in_head), 408)
            self.assert_error(Response.read(in_body), 408)
            server.wait_for_log("dropped a client that read nothing")
            server.wait_until_idle()

    def test_one_that_waits_for_its_answer_is_not(self):
        with Server(talker(), "--client-timeout", 0.5, "--max-num-seqs", 1) as server:
            with server.begin(ROUTE, ENDLESS):
                server.wait_for_metrics(requests_running=1)
                waiter = server.begin(ROUTE, GREET)
                with server.connect() as silent:
                    self.assertEqual(read_to_end(silent), b"")
            with waiter:
                self.assert_greets(Response.read(waiter))

    def test_silent_connections_make_room_and_busy_ones_do_not(self):
        with Server(talker(), "--max-connections", 2) as server:
            with server.connect(), server.connect():
                wait_until(lambda: server.request("/health").status == 200, "one is evicted")
            streams = []
            while len(streams) < 2:
                connection = server.begin(ROUTE, ENDLESS | {"stream": True})
                if connection.recv(12) == b"HTTP/1.1 200":
                    streams.append(connection)
                else:
                    connection.close()
            with streams[0], streams[1]:
                self.assert_error(server.request("/health"), 503, None, "connections")


if __name__ == "__main__":
    unittest.main()
