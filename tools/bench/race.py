"""The bookkeeping of one row of the table: Ingot against each of the peer's settings."""

from dataclasses import dataclass, field
from statistics import median

# A setting whose best round is this far behind, after this many rounds, is not timed again.
TRIAL_ROUNDS = 2
HOPELESS = 0.75


@dataclass(frozen=True)
class Setting:
    storage: str
    flash_attention: bool

    def __str__(self) -> str:
        return f"{self.storage}, flash attention {'on' if self.flash_attention else 'off'}"


@dataclass
class Race:
    """Tokens a second, with one entry for each round."""

    ingot: list[float] = field(default_factory=list)
    peer: dict[Setting, list[float]] = field(default_factory=dict)

    def contenders(self) -> list[Setting]:
        if min(map(len, self.peer.values())) < TRIAL_ROUNDS:
            return list(self.peer)
        trials = {setting: max(rates[:TRIAL_ROUNDS]) for setting, rates in self.peer.items()}
        return [name for name, rate in trials.items() if rate >= HOPELESS * max(trials.values())]

    def best_setting(self) -> Setting:
        return max(self.contenders(), key=lambda setting: median(self.peer[setting]))

    def ratios(self) -> list[float]:
        """Within each round, because a machine's speed drifts between rounds."""
        pairs = zip(self.ingot, self.peer[self.best_setting()], strict=True)
        return [ingot / peer for ingot, peer in pairs]
