"""Times Ingot and a natively compiled llama.cpp in alternation, at 16, 8 and 4 bits."""

import argparse
import json
import tempfile
from pathlib import Path

from tools.bench import checkpoints
from tools.bench.benchmark import WIDTHS, Benchmark, Workload
from tools.bench.machine import describe_machine, usable_cpus
from tools.bench.peer import Peer
from tools.bench.report import Json, markdown, serving_markdown
from tools.bench.serving import Load, ServingBenchmark
from tools.bench.shape import SHAPES
from tools.compare.oracle import Oracle
from tools.compare.programs import BIN, output_of


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a Llama-family folder or hub name (%(default)s)",
    )
    source.add_argument("--shape", choices=SHAPES, help="use random weights instead")
    parser.add_argument("--bits", type=int, nargs="+", choices=WIDTHS, default=list(WIDTHS))
    parser.add_argument("--prefill", type=int, default=512, help="prompt tokens (%(default)s)")
    parser.add_argument("--decode", type=int, default=128, help="generated tokens (%(default)s)")
    parser.add_argument("--depth", type=int, default=0, help="context before decoding (0)")
    parser.add_argument("--threads", type=int, default=usable_cpus(), help="(%(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="(%(default)s)")
    parser.add_argument("--quality", action="store_true", help="add bytes and KL divergence")
    parser.add_argument("--serving", action="store_true", help="time the server instead")
    parser.add_argument("--streams", type=int, default=16, help="with --serving (%(default)s)")
    parser.add_argument("--json", action="store_true", help="print every measurement as JSON")
    parser.add_argument("--peer-python", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    minimums = {"prefill": 1, "decode": 1, "depth": 0, "threads": 1, "rounds": 1, "streams": 1}
    for name, least in minimums.items():
        if getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    if options.quality and options.shape:
        parser.error("--quality needs real weights; use --model")
    if options.serving and (options.shape or options.quality or options.depth):
        parser.error("--serving takes none of --shape, --quality and --depth")
    return options


def measure(options: argparse.Namespace, folder: Path) -> Json:
    peer = Peer(options.peer_python, options.threads)
    result: Json = {
        "model": f"{options.shape} with random weights" if options.shape else options.model,
        "machine": describe_machine(),
        "ingot": output_of(BIN / "ingot", "--version").strip(),
        "peer": peer.build,
        "threads": options.threads,
        "depth": options.depth,
        "rounds": options.rounds,
    }
    if options.shape:
        checkpoint = checkpoints.write_random(options.shape, folder / "checkpoint")
    else:
        checkpoint = checkpoints.locate(options.model)
    if options.serving:
        load = Load(options.streams, options.decode, options.threads)
        serving = ServingBenchmark(checkpoint, folder, peer, load)
        return result | serving.measure(options.bits, options.rounds)
    benchmark = Benchmark(checkpoint, folder, peer, options.bits)

    oracle = Oracle(checkpoint)
    result["logit_errors"] = benchmark.check_answers(oracle)
    if options.quality:
        result["quality"] = benchmark.quality(oracle)
    del oracle  # Its f32 weights could push the files being timed out of the page cache.

    work = Workload(options.prefill, options.decode, options.depth, options.threads)
    return result | benchmark.speed(work, options.rounds)


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="ingot-bench-") as folder:
        result = measure(options, Path(folder))
    describe = serving_markdown if options.serving else markdown
    print(json.dumps(result, indent=2) if options.json else describe(result))


if __name__ == "__main__":
    main()
