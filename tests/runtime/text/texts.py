"""Texts to train small tokenizers on, and to try them on."""

import random

TRAINING_TEXTS = [
    "",
    " ",
    "The kiln's door isn't open; THEY'LL pour at 1085 degrees.",
    "  two spaces,   three,\ttab\n\n12\r\n  3456789 ",
    "for (i = 0; i < 12; ++i) { pour(i); }\n",
    "-pour--the - kiln-door---",
    "caf\u00e9 cafe\u0301 \u212b \ufb01n \u2460\u00bd q\u0307\u0323 \u0958",
    "\uac00\u11a7 \u1100\u1161\u11a8 \u7089\u306e\u6249 \u043f\u0435\u0447\u044c \u0663\u0664",
    "\U0001f525\U0001f469\u200d\U0001f3ed\x00\x7f\u00ad\u00a0\u0085\u2028\ufffd",
    "<s>pour</s> <s <s>> <|end|><|end|>x<|end of|>",
    "a \u3000<left> b <right> \n c <both> <both>  <right>\t\t<left>",
    "ore ore_ more ore. \u00e9ore ore\u0301 \u24b6ore (ore) ore",
    "<new> [pad] <extra> <role> qqzz zq\u00ffz",
]
TEXTS = [
    *TRAINING_TEXTS,
    "<s>[INST] the\u2581door \u2581 [/INST]pour</s>  ore<unk><0x41><|user|>\n the<|end|>\n",
    "\u2581the<bos>kiln\n\n\n<end_of_turn> <mask>a<td>HTTPServer/\n<|endoftext|>\u4e16\u754c",
]
FRAGMENTS = [
    *("\u2581", "<unk>", "<0x0A>", "[INST]", "<|user|>", "<end_of_turn>", "<td>", "<|padding|>"),
    *(" " * 7, "\t", "def f(x):\n    return x ** 2\n", "a[i]->b += 0x1F;", "https://x.y/z?q=1"),
    *("3.14159", "camelCase", "\U0001f1fa\U0001f1f3", "\u2764\ufe0f", "\U0001f44d\U0001f3fd"),
    *("<s>", "</s>", "<|end|>", "<left>", "<right>", "<both>", "<new>", "ore", "\t\t", "\ufb01n"),
    *("<|endoftext|>", "<|im_start|>", "'s", "'LL", "'\u017f", " ", "  ", "\n", "\r\n", "-", "--"),
    *" ".join(TEXTS).split(" "),
]
# Latin, marks, Greek, Cyrillic, Arabic, Devanagari, Thai, jamo, punctuation, kana, Han, Hangul,
# emoji, Hebrew, Tamil, Georgian, Ethiopic, mathematical letters.
SCRIPTS = [
    *((0x00, 0x7F), (0x80, 0x24F), (0x300, 0x36F), (0x391, 0x3A1), (0x400, 0x4FF), (0x621, 0x669)),
    *((0x900, 0x97F), (0xE01, 0xE3A), (0x1100, 0x11FF), (0x2000, 0x2064), (0x3041, 0x30FF)),
    *((0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0x1F600, 0x1F64F)),
    *((0x5D0, 0x5EA), (0xB85, 0xBCD), (0x10D0, 0x10FA), (0x1200, 0x1248), (0x1D400, 0x1D454)),
]


def random_text(rng: random.Random) -> str:
    def fragment() -> str:
        if rng.random() < 0.7:
            return rng.choice(FRAGMENTS) * rng.choice([1, 1, 1, 2, 5])
        first, last = rng.choice(SCRIPTS)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 4)))

    return "".join(fragment() for _ in range(rng.randint(1, 8)))


def random_texts(count: int, seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    return [random_text(rng) for _ in range(count)]
