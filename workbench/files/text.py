"""Text and YAML files as people save them."""

import codecs
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from workbench.errors import WorkbenchError

MAX_YAML_BYTES = 5_000_000
_SAMPLE_BYTES = 1 << 20
_ENCODINGS = ["utf_16", "utf_16_le", "utf_8", "cp1252", "cp1250", "mac_roman", "cp1251", "cp932", "gb18030"]


class _StrictLoader(yaml.SafeLoader):
    """Refuses repeated keys, and keeps "yes", "no" and dates as the text they are."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} is set twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_StrictLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
_StrictLoader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda loader, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise WorkbenchError(
            f"{source}{where} is not valid YAML: {getattr(error, 'problem', error)}. "
            "Indent with spaces, and put quotes around text that holds a colon."
        ) from error


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise WorkbenchError(f"{path} is over {MAX_YAML_BYTES // 10**6} MB, too large for a settings file.")
    content = parse_yaml(path.read_text(encoding_of(path)), str(path))
    if not isinstance(content, dict):
        raise WorkbenchError(f"{path} holds no settings. Write them as `name: value` lines.")
    return content


def encoding_of(path: Path) -> str:
    """The likeliest of the usual encodings, judged from the first stretch of the file that is not plain ASCII."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        chunks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
        sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    if b"\0" in sample:
        sample = sample[: len(sample) // 2 * 2]
    else:
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        with suppress(UnicodeDecodeError):  # Other encodings are almost never valid UTF-8 by chance.
            codecs.getincrementaldecoder("utf-8")().decode(sample, final=len(sample) < _SAMPLE_BYTES)
            return "utf_8"
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=0.5, preemptive_behaviour=False)
    if not matches:
        raise WorkbenchError(
            f"{path.name} is not text in any usual encoding. Save it as UTF-8, or name its --encoding."
        )
    # A few words fit many encodings about equally well; the commonest of those is then the best bet.
    cleanest = min(match.chaos for match in matches)
    fitting = {name for match in matches if match.chaos <= cleanest + 0.05 for name in match.could_be_from_charset}
    return next(name for name in _ENCODINGS if name in fitting)
