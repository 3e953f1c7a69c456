"""A file picker. It sends a file in pieces, since one large message closes Jupyter's or the server's socket."""

import base64
import binascii
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import param
from panel.reactive import ReactiveHTML

from workbench.errors import WorkbenchError

MAX_BYTES = 50 * 2**20
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".sav", ".dta")


class Picker(ReactiveHTML):
    piece = param.Dict(default={})
    received = param.Integer(default=0)

    _template = (
        '<label style="font: 13px system-ui, sans-serif">Or upload your survey'
        f'<input id="file" type="file" accept="{",".join(SUFFIXES)}" style="display: block; margin-top: 8px" '
        """onchange="${script('begin')}"></input></label>"""
    )
    _scripts = {
        "begin": "state.file = file.files[0]; state.start = 0; self.send()",
        "received": "self.send()",
        "send": """
            const chosen = state.file, start = state.start;
            if (!chosen) return;
            state.start += 2 ** 20;
            const last = state.start >= chosen.size || chosen.size > LIMIT;
            if (last) { state.file = null; }
            const reader = new FileReader();
            reader.onload = () => {
                const content = reader.result.split(",")[1] ?? "";
                data.piece = {name: chosen.name, size: chosen.size, start, last, content, sent: Date.now()};
                if (last) { file.value = ""; }
            };
            reader.readAsDataURL(chosen.slice(start, state.start));
        """.replace("LIMIT", str(MAX_BYTES)),
    }


class Upload:
    """Keeps one file, in a folder of its own that is deleted with it."""

    def __init__(self, on_piece: Callable[[], None]) -> None:
        self.picker = Picker(width=260, margin=(4, 10))
        self.picker.param.watch(lambda _: on_piece(), "piece")
        self.name = ""
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def take_piece(self) -> Path | None:
        """The file, once it is whole."""
        piece = self.picker.piece
        try:
            name, size, start = str(piece["name"]), int(piece["size"]), int(piece["start"])
            content = base64.b64decode(piece["content"])
        except (KeyError, TypeError, ValueError, binascii.Error):
            raise WorkbenchError("The upload was damaged on the way. Choose the file again.") from None
        if max(size, start + len(content)) > MAX_BYTES:
            raise WorkbenchError(
                f"That file is over {MAX_BYTES >> 20} MiB, the limit for uploads. Save only the columns you need, "
                "or in Python write Calibrator(history=wb.history(path, ...))."
            )
        stem, suffix = Path(name).stem, Path(name).suffix.lower()
        if suffix not in SUFFIXES:
            raise WorkbenchError(f"Upload a survey as one of {', '.join(SUFFIXES)}. Save it again in one of those.")
        if start == 0 or self._folder is None:
            self.discard()
            self._folder = tempfile.TemporaryDirectory()
        path = Path(self._folder.name) / f"{re.sub(r'[^0-9A-Za-z_ -]', '_', stem)[:60] or 'survey'}{suffix}"
        if start != (path.stat().st_size if path.exists() else 0):
            raise WorkbenchError("Part of the upload was lost. Choose the file again.")
        with path.open("ab") as file:
            file.write(content)
        self.name = name[:200]
        self.picker.received += 1
        return path if piece.get("last") else None

    def discard(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
