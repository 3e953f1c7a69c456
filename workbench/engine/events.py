"""What agents did, gathered as columns."""

from typing import Any

import numpy as np

# Each column's value where an action has none.
BLANKS: dict[str, Any] = {
    "post": np.int32(-1),
    "parent": np.int32(-1),
    "other": np.int32(-1),
    "value": np.float32("nan"),
    "drift_term": np.float32("nan"),
    "persona_term": np.float32("nan"),
    "peer_term": np.float32("nan"),
    "text": "",
}
_DTYPES = {name: object if name == "text" else blank.dtype for name, blank in BLANKS.items()}


class EventLog:
    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._batches: list[tuple[int, str, np.ndarray, dict[str, Any]]] = []

    def add(self, step: int, action: str, agents: np.ndarray, **columns: Any) -> None:
        if self.enabled and len(agents):
            self._batches.append((step, action, agents, columns))

    def columns(self) -> dict[str, np.ndarray]:
        count = sum(len(agents) for _, _, agents, _ in self._batches)
        table = {name: np.empty(count, np.int32) for name in ("event_step", "event_agent")}
        table["action"] = np.empty(count, object)
        table |= {name: np.full(count, blank, _DTYPES[name]) for name, blank in BLANKS.items()}
        start = 0
        for step, action, agents, columns in self._batches:
            for name, values in {
                "event_step": step,
                "event_agent": agents,
                "action": action,
                **columns,
            }.items():
                table[name][start : start + len(agents)] = values
            start += len(agents)
        return table
