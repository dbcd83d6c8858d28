"""Turns the benchmark's JSON result into Markdown."""

from collections.abc import Iterable
from statistics import median
from typing import Any

Json = dict[str, Any]

CEILING_NAMES = {
    "read": "GB/s read",
    "f32_fma": "GFLOP/s f32 FMA",
    "pmaddwd": "GOP/s `pmaddwd` + add",
    "pmaddubsw": "GOP/s `pmaddubsw` + add",
    "vnni": "GOP/s VNNI",
}


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def speed_row(row: Json) -> list[str]:
    ingot, peer, ratio = row["ingot"], row["peer"], row["ratio"]
    shares = [engine["ceiling_share"] for engine in (ingot, peer)]
    return [
        str(row["bits"]),
        f"{row['phase']} {row['tokens']}",
        f"{ingot['tokens_per_s']:.1f}",
        f"{peer['tokens_per_s']:.1f}",
        f"{ratio['median']:.2f} ({ratio['min']:.2f}-{ratio['max']:.2f})",
        *("not measured" if share is None else f"{share:.0%}" for share in shares),
        peer["setting"],
    ]


def quality_row(row: Json) -> list[str]:
    cells = [str(row["bits"])]
    for engine in (row["ingot"], row["peer"]):
        cells += [f"{engine['bytes']:,}", f"{engine['kl_divergence']:.3g}"]
    return [*cells, row["peer"]["storage"]]


def footer(result: Json, fact: str) -> str:
    peer = result["peer"]
    features = peer["system"].removeprefix("CPU : ").replace(" = 1", "").replace(" |", ",")
    return (
        f"- Machine: {result['machine']}\n"
        f"- {fact}\n"
        f"- Ingot: {result['ingot']}\n"
        f"- llama.cpp: {peer['library']} in llama-cpp-python {peer['binding']}, with {features}"
    )


def markdown(result: Json) -> str:
    ceilings = ", ".join(
        f"{result['ceilings'][key] / 1e9:.1f} {name}"
        for key, name in CEILING_NAMES.items()
        if key in result["ceilings"]
    )
    header = ["Bits", "Work", "Ingot", "llama.cpp", "Ratio (min-max)"]
    header += ["Ingot's share of ceiling", "llama.cpp's share", "llama.cpp's best setting"]
    parts = [
        f"{result['model']}, threads: {result['threads']}, decode from depth {result['depth']}. "
        f"Tokens a second, as medians of {result['rounds']} alternating rounds.",
        table(header, map(speed_row, result["speed"])),
    ]
    if quality := result.get("quality"):
        header = ["Bits", "Ingot bytes", "Ingot KL", "llama.cpp bytes", "llama.cpp KL", "File"]
        parts += [
            f"Mean KL divergence from f32, in nats, over {quality['tokens']} tokens of English. "
            "No file holds a tokenizer.",
            table(header, map(quality_row, quality["rows"])),
        ]
    return "\n\n".join([*parts, footer(result, f"Ceilings: {ceilings}")])


def serving_row(row: Json) -> list[str]:
    ratios = row["ratios"]
    return [
        str(row["bits"]),
        *(f"{row[key] * 1e3:.0f} ms" for key in ("run_seconds", "serve_seconds")),
        *(f"{median(row[engine]):.1f}" for engine in ("ingot", "peer")),
        f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})",
        row["peer_setting"],
        f"{row['idle_cpu_seconds'] * 1e3:.1f} ms",
    ]


def serving_markdown(result: Json) -> str:
    header = ["Bits", "`run`: start to first token", "`serve`: start to first token"]
    header += ["Ingot's server", "llama.cpp's batched decode", "Ratio (min-max)"]
    header += ["llama.cpp's best setting", f"CPU time in {result['idle_seconds']} idle seconds"]
    parts = [
        f"{result['model']}, threads: {result['threads']}. Tokens a second over "
        f"{result['streams']} streams of {result['decode']} tokens. "
        f"Medians of {result['rounds']} rounds.",
        table(header, map(serving_row, result["serving"])),
        footer(result, f"Stripped `libingot.so`: {result['library_bytes']:,} bytes"),
    ]
    return "\n\n".join(parts)
