"""Builds both engines' files from one checkpoint, checks their answers, and times them."""

import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from tools.bench.machine import measure_ceilings
from tools.bench.peer import Peer
from tools.bench.race import Race, Setting
from tools.bench.report import Json
from tools.bench.shape import Shape
from tools.compare.metrics import mean_kl_divergence, worst_relative_error
from tools.compare.oracle import Oracle
from tools.compare.programs import Plan
from tools.compare.text import english_text

PHASES = ("prefill", "decode")
CHECK_TOKENS = 64
CHECK_TOLERANCE = 0.05
QUALITY_TOKENS = 1024


@dataclass(frozen=True)
class Width:
    build_flags: list[str]
    peer_storages: list[str]
    instructions: list[str]  # The fastest of these bounds prefill.


WIDTHS = {
    16: Width([], ["F16", "BF16"], ["f32_fma"]),
    8: Width(["--quantize", "int8"], ["Q8_0"], ["pmaddwd", "vnni"]),
    4: Width(["--quantize", "int4"], ["Q4_0"], ["pmaddubsw", "vnni"]),
}


@dataclass(frozen=True)
class Workload:
    prefill: int
    decode: int
    depth: int
    threads: int

    def tokens(self, phase: str) -> int:
        return self.prefill if phase == "prefill" else self.decode


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def new_race(bits: int) -> Race:
    storages = WIDTHS[bits].peer_storages
    return Race(peer={Setting(name, flash): [] for name in storages for flash in (True, False)})


class Benchmark:
    def __init__(self, checkpoint: Path, folder: Path, peer: Peer, bits: list[int]) -> None:
        self._shape = Shape.read(checkpoint)
        self._peer = peer
        progress("Writing llama.cpp's files")
        self._files = peer.write_files(checkpoint, folder)
        progress("Compiling Ingot's plans")
        self._plans = {
            width: Plan(
                checkpoint,
                folder / f"{width}-bit.plan",
                ["--tokenizer", "none", *WIDTHS[width].build_flags],
            )
            for width in bits
        }

    def check_answers(self, oracle: Oracle) -> dict[str, float]:
        """Both engines must compute this model, or their speeds mean nothing."""
        count = min(CHECK_TOKENS, self._shape.context)
        ids = random.Random(0).choices(range(self._shape.vocabulary), k=count)
        want = oracle.logits(ids)
        errors = {
            "llama.cpp": worst_relative_error(self._peer.logits(self._files["F16"], ids), want)
        }
        if 16 in self._plans:
            errors["Ingot"] = worst_relative_error(self._plans[16].logits(ids), want)
        for engine, error in errors.items():
            progress(f"{engine}'s 16-bit logits are within {error:.1e} of transformers'")
            if not error <= CHECK_TOLERANCE:
                raise SystemExit(
                    f"{engine} does not compute this model: the limit is {CHECK_TOLERANCE}"
                )
        return errors

    def quality(self, oracle: Oracle) -> Json:
        progress("Measuring quality")
        ids = oracle.encode(english_text())[: min(QUALITY_TOKENS, self._shape.context)]
        want = oracle.logits(ids)
        rows = []
        for bits, plan in self._plans.items():
            storage = WIDTHS[bits].peer_storages[0]
            file = self._files[storage]
            ingot = {
                "bytes": plan.path.stat().st_size,
                "kl_divergence": mean_kl_divergence(plan.logits(ids), want),
            }
            peer = {
                "storage": storage,
                "bytes": file.stat().st_size,
                "kl_divergence": mean_kl_divergence(self._peer.logits(file, ids), want),
            }
            rows.append({"bits": bits, "ingot": ingot, "peer": peer})
        return {"tokens": len(ids), "rows": rows}

    def speed(self, work: Workload, rounds: int) -> Json:
        races = {(bits, phase): new_race(bits) for bits in self._plans for phase in PHASES}
        measured = []
        for number in range(rounds):
            measured.append(measure_ceilings(work.threads))
            for bits in self._plans:
                progress(f"Round {number + 1} of {rounds}: {bits} bits")
                by_phase = {phase: races[bits, phase] for phase in PHASES}
                turns: list[Callable[[], None]] = [
                    partial(self._time_peer, "prefill", by_phase["prefill"], work),
                    partial(self._time_ingot, bits, by_phase, work),
                    partial(self._time_peer, "decode", by_phase["decode"], work),
                ]
                # Ingot's turn is next to both of its rivals', and neither engine always goes first.
                for turn in reversed(turns) if number % 2 else turns:
                    turn()
        ceilings = {name: median(rates[name] for rates in measured) for name in measured[0]}
        rows = [
            self._row(bits, phase, race, work, ceilings) for (bits, phase), race in races.items()
        ]
        return {"ceilings": ceilings, "speed": rows}

    def _time_ingot(self, bits: int, races: dict[str, Race], work: Workload) -> None:
        flags = ["--prefill", work.prefill, "--decode", work.decode, "--depth", work.depth]
        flags += ["--threads", work.threads, "--repeat", 1, "--json"]
        rates = json.loads(self._plans[bits].command("bench", *flags))
        for phase, race in races.items():
            race.ingot.append(rates[f"{phase}_tokens_per_s"])

    def _time_peer(self, phase: str, race: Race, work: Workload) -> None:
        sizes = {"tokens": work.tokens(phase)} | (
            {"depth": work.depth} if phase == "decode" else {}
        )
        for setting in race.contenders():
            file = self._files[setting.storage]
            race.peer[setting].append(
                self._peer.tokens_per_second(
                    phase, file, flash_attention=setting.flash_attention, **sizes
                )
            )

    def _row(
        self, bits: int, phase: str, race: Race, work: Workload, ceilings: dict[str, float]
    ) -> Json:
        def engine(rates: list[float], file: Path) -> Json:
            if phase == "prefill":
                supply = max(ceilings.get(name, 0.0) for name in WIDTHS[bits].instructions)
                cost = self._shape.prefill_operations(work.prefill)
            else:
                supply = ceilings["read"]
                cost = self._shape.decode_bytes(file.stat().st_size, work.depth + work.decode / 2)
            share = median(rates) * cost / supply if supply else None
            return {"tokens_per_s": median(rates), "rounds": rates, "ceiling_share": share}

        best, ratios = race.best_setting(), race.ratios()
        settings = {str(setting): rates for setting, rates in race.peer.items()}
        return {
            "bits": bits,
            "phase": phase,
            "tokens": work.tokens(phase),
            "ingot": engine(race.ingot, self._plans[bits].path),
            "peer": engine(race.peer[best], self._files[best.storage])
            | {"setting": str(best), "all_settings": settings},
            "ratio": {"median": median(ratios), "min": min(ratios), "max": max(ratios)},
        }
