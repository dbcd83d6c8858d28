"""`run --chat`."""

import os
import pty
import subprocess
import unittest

from harness import BIN, REFUSED, CommandTest, chat_plan, ingot

LIMIT = ("--max-tokens", 6)


def typed_out(*turns):
    """The answer to a plain prompt that spells out what the template should make of the turns."""
    prompt = "<|begin|>" + "".join(f"{turn}<|end|>" for turn in turns) + "assistant:"
    return ingot("run", chat_plan(), "--prompt", prompt, *LIMIT).stdout


def converse(lines, *flags, status=0):
    return ingot("run", chat_plan(), "--chat", *LIMIT, *flags, stdin=lines, status=status)


class OneTurn(CommandTest):
    def test_the_prompt_goes_through_the_template(self):
        output = converse(b"", "--system", "Be brief.", "--prompt", 'Say "hi"')
        self.assertEqual(output.stdout, typed_out("system: Be brief.", 'user: Say "hi"'))

    def test_the_plans_defaults_apply_and_flags_come_before_them(self):
        sampling = chat_plan(do_sample=True, temperature=3, top_k=50, max_new_tokens=6)
        words = ("--chat", "--prompt", "Hi", "--seed", 1)
        spelled = ingot("run", chat_plan(), *words, "--temperature", 3, "--top-k", 50, *LIMIT)
        self.assertEqual(ingot("run", sampling, *words).stdout, spelled.stdout)
        greedy = ingot("run", sampling, *words, "--temperature", 0)
        self.assertEqual(greedy.stdout, typed_out("user: Hi"))
        self.assertNotEqual(greedy.stdout, spelled.stdout)


class Conversation(CommandTest):
    def test_each_line_sees_the_turns_before_it(self):
        first = typed_out("user: One")
        second = typed_out("user: One", f"assistant: {first[:-1]}", "user: Two")
        self.assertNotEqual(second, typed_out("user: Two"))
        self.assertEqual(converse(b"One\r\n\nTwo").stdout, first + second)

    def test_reset_and_exit(self):
        output = converse(b"One\n/reset\nTwo\n/exit\nThree\n")
        self.assertEqual(output.stdout, typed_out("user: One") + typed_out("user: Two"))

    def test_the_oldest_turns_make_way(self):
        output = converse(b"One\nTwo\n", "--max-context", 40)
        self.assertEqual(output.stdout, typed_out("user: One") + typed_out("user: Two"))
        self.assertIn("oldest turn", output.stderr)

    def test_a_piped_message_that_is_refused_ends_it(self):
        for line, named in ((b"\xff\n", "UTF-8"), (b"~" * 600, "512")):
            self.assertIn(named, converse(line, status=REFUSED).stderr)

    def test_a_terminal_goes_on_after_a_refusal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"~" * 600 + b"\n\xff\nOne\n\x04")
        command = [str(word) for word in (BIN / "ingot", "run", chat_plan(), "--chat", *LIMIT)]
        done = subprocess.run(command, stdin=terminal, capture_output=True, timeout=300, check=True)
        self.assertEqual(done.stdout.decode(), typed_out("user: One"))
        self.assertRegex(done.stderr.decode(), "(?s)> .*512.*> .*UTF-8")


if __name__ == "__main__":
    unittest.main()
