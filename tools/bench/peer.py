"""llama.cpp, as the benchmark sees it. peer_worker.py does the work."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tools.bench.machine import cpu_flags
from tools.compare.metrics import Logits
from tools.compare.programs import json_from

# The kernel's name for a CPU feature, and llama.cpp's for having been built to use it.
NATIVE_FEATURES = {
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX_VNNI",
    "avx512f": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "avx512_bf16": "AVX512_BF16",
    "asimd": "NEON",
    "asimddp": "DOTPROD",
    "i8mm": "MATMUL_INT8",
}


class Peer:
    def __init__(self, python: Path, threads: int) -> None:
        """Refuses a build that leaves some of this CPU unused, since beating it proves nothing."""
        self._python, self._threads = python, threads
        self.build: dict[str, str] = self._job("describe")
        wanted = {NATIVE_FEATURES[flag] for flag in cpu_flags() & NATIVE_FEATURES.keys()}
        system = self.build["system"]
        if missing := [
            name for name in sorted(wanted | {"REPACK"}) if f" {name} = 1" not in system
        ]:
            raise SystemExit(
                f"llama.cpp was built without {', '.join(missing)} ({system}). "
                f"Delete {python.parents[1]}, and scripts/bench will build it for this CPU."
            )

    def write_files(self, checkpoint: Path, folder: Path) -> dict[str, Path]:
        files = {name: folder / f"{name}.gguf" for name in ("F16", "BF16", "Q8_0", "Q4_0")}
        for storage in ("F16", "BF16"):
            self._job("export", folder=checkpoint, output=files[storage], storage=storage)
        # F16 keeps what matters of any source type; BF16 would drop three bits of an f16 one.
        for storage in ("Q8_0", "Q4_0"):
            self._job("quantize", source=files["F16"], output=files[storage], storage=storage)
        return files

    def logits(self, file: Path, ids: list[int]) -> Logits:
        output = file.with_suffix(".npy")
        self._job("score", file=file, ids=ids, output=output, threads=self._threads)
        logits: Logits = np.load(output)
        output.unlink()
        return logits

    def tokens_per_second(self, phase: str, file: Path, **settings: int) -> float:
        return float(self._job(phase, file=file, threads=self._threads, **settings))

    def _job(self, name: str, **arguments: object) -> Any:
        encoded = json.dumps(arguments, default=str)
        return json_from(self._python, "-m", "tools.bench.peer_worker", name, encoded)
