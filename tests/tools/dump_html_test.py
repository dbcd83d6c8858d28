"""`dump --html`, as headless Chromium lays it out: wide and light, and narrow and dark."""

import functools
import html
import json
import re
import shutil
import unittest

from gpu_harness import compile_for, main
from harness import (
    ROOT,
    WRONG_USAGE,
    CommandTest,
    compile_model,
    copy_of,
    described,
    ingot,
    new_folder,
    run,
    shared_plan,
)

from tools.compare.published_models import write_config

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE_NAME = "<img src=x onerror=\"document.title='x'\">&amp;"
HOSTILE_TEMPLATE = "</td></style><script>document.title='x'</script>{{ messages[0].content }}"

# Nothing among these runs, loads or links to anything.
TAGS = """html head meta title style body header section div p h1 h2 h3 dl dt dd small span i b
    code table tbody tr th td details summary figure figcaption svg g rect path circle text tspan"""
ATTRIBUTES = """lang charset http-equiv content name class style title open colspan role aria-label
    viewBox x y width height rx d cx cy r"""


@functools.cache
def plans():
    hostile = copy_of("llama")
    (hostile / "chat_template.jinja").write_text(HOSTILE_TEMPLATE)
    gemma = new_folder()
    write_config("gemma-2-9b-gptq", gemma)
    return {
        "small": compile_model(hostile.rename(hostile.with_name(HOSTILE_NAME))),
        "deep": compile_for("rtx3090", gemma, "--synthetic-weights", "--max-step-tokens", 64).path,
    }


@functools.cache
def views():
    """By plan and look."""
    folder = new_folder()
    for name, plan in plans().items():
        ingot("dump", plan, "--html", folder / f"{name}.html")
    shutil.copy(ROOT / "tests/tools/dump/probe.html", folder)
    address = f"{(folder / 'probe.html').as_uri()}?pages={','.join(f'{n}.html' for n in plans())}"
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    page = run(CHROMIUM, *flags, f"--user-data-dir={new_folder()}", "--dump-dom", address).stdout
    seen = json.loads(html.unescape(re.search(r'(?s)<pre id="result">(.*?)</pre>', page)[1]))
    return {tuple(key.split(".html ")): view for key, view in seen.items()}


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(number) / 255 for number in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class InABrowser(CommandTest):
    def test_names_stay_text(self):
        view = views()["small", "light"]
        self.assertEqual(view["name"], HOSTILE_NAME)
        self.assertIn(HOSTILE_TEMPLATE, view["text"])

    def test_nothing_runs_or_loads(self):
        for view in views().values():
            self.assertLessEqual(set(view["tags"]), set(TAGS.split()))
            self.assertLessEqual(set(view["attributes"]), set(ATTRIBUTES.split()))
            self.assertNotRegex(view["text"], r"\b(nan|inf)\b")

    def test_no_label_is_cut_off_or_covered(self):
        self.assertEqual(len(views()), 4)
        for key, view in views().items():
            self.assertEqual((view["overflow"], view["faults"]), (0, []), key)

    def test_it_follows_the_readers_colour_scheme(self):
        for (_, look), view in views().items():
            text, background = (luminance(colour) + 0.05 for colour in view["colours"])
            self.assertGreater(background / text if look == "light" else text / background, 7)

    def test_the_charts_show_the_plan(self):
        for name, layer in (("small", 0), ("deep", 1)):
            view, program = views()[name, "light"], described(plans()[name])["programs"][0]
            in_layer = [d["kernel"] for d in program["dispatches"] if d["layer"] == layer]
            self.assertEqual(view["nodes"], in_layer)
            self.assertEqual(view["buffers"], len(program["buffers"]))
            costs = [kernel["cost"] for kernel in program["kernels"]]
            working = [sum(c[phase]["flops"] > 0 for c in costs) for phase in ("decode", "prefill")]
            self.assertEqual(view["points"], working)
            memory = program["memory"]
            share = memory["weights_bytes"] / (memory["budget_bytes"] or memory["total_bytes"])
            self.assertAlmostEqual(view["weightsShare"], share, delta=0.02)

    def test_the_roofs_say_where_they_come_from(self):
        for fact in ("936 GB/s", "71 TFLOP/s", "nominal figures of the rtx3090"):
            self.assertIn(fact, views()["deep", "light"]["text"])
        self.assertIn("measured on the machine", views()["small", "light"]["text"])


class Output(CommandTest):
    def test_the_page_does_not_replace_the_plan(self):
        plan = shared_plan("llama")
        self.assert_fails(WRONG_USAGE, ["overwrite the plan"], "dump", plan, "--html", plan)


if __name__ == "__main__":
    main()
