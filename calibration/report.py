"""Print measured figures beside their targets."""

import math
import sys


class Report:
    """A titled list of figures. `close` ends the program with a failure if any missed its target."""

    def __init__(self, title: str) -> None:
        self.missed = 0
        print(f"\n{title}\n{'=' * len(title)}", flush=True)

    def note(self, name: str, value: float) -> None:
        """A figure with no target, such as the paper's recipe beside ours."""
        print(f"{name:<78} {value:8.4f}", flush=True)

    def check(self, name: str, value: float, *, low: float = -math.inf, high: float = math.inf) -> None:
        """A figure that must lie between `low` and `high`."""
        met = low <= value <= high
        self.missed += not met
        target = (
            f"at most {high}" if low == -math.inf else f"at least {low}" if high == math.inf else f"{low} to {high}"
        )
        print(f"{name:<78} {value:8.4f}  {target:<16} {'met' if met else 'MISSED'}", flush=True)

    def close(self) -> None:
        sys.exit(f"{self.missed} missed" if self.missed else 0)
