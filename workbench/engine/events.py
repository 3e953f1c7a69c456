"""What agents did, gathered as columns."""

from typing import Any

import numpy as np

from workbench.errors import WorkbenchError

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
_KEYS = ("step", "agent", "action", "replicate")


class EventLog:
    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._batches: list[tuple[int, dict[str, Any]]] = []
        self._blanks = dict(BLANKS)

    def add(self, step: int, action: str, agents: Any, /, **columns: Any) -> None:
        """Everything is copied, so that a later change to an array cannot rewrite the past."""
        if not self.enabled:
            return
        agents = np.array(agents, ndmin=1)
        agents = np.flatnonzero(agents) if agents.dtype == bool else agents
        if not len(agents):
            return
        batch = {"event_step": step, "event_agent": agents, "action": action}
        for name, given in columns.items():
            values = np.array(given)
            is_text = values.dtype.kind not in "biuf"
            if name in _KEYS or values.shape not in ((), agents.shape):
                raise WorkbenchError(
                    f"The log of {action!r} cannot take {name}. Give one value, or one for each of its {len(agents)} "
                    f"agents, under a name other than {', '.join(_KEYS)}."
                )
            # The prefix keeps an author's column apart from the run's other variables. Tables drop it again.
            column = name if name in BLANKS else f"event_{name}"
            if is_text != isinstance(self._blanks.setdefault(column, "" if is_text else np.nan), str):
                wanted = "numbers" if is_text else "text"
                raise WorkbenchError(
                    f"The log's column {name} holds {wanted}. Give {action!r} a column of another name."
                )
            batch[column] = np.array(given, object) if is_text else values
        self._batches.append((len(agents), batch))

    def columns(self) -> dict[str, np.ndarray]:
        count = sum(size for size, _ in self._batches)
        blanks = {"event_step": np.int32(0), "event_agent": np.int32(0), "action": "", **self._blanks}
        table = {
            name: np.full(count, blank, object if isinstance(blank, str) else type(blank))
            for name, blank in blanks.items()
        }
        start = 0
        for size, batch in self._batches:
            for name, values in batch.items():
                table[name][start : start + size] = values
            start += size
        return table
