"""Text and YAML files as people save them."""

from pathlib import Path
from typing import Any

import yaml

from workbench.errors import WorkbenchError

MAX_YAML_BYTES = 5_000_000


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
    content = parse_yaml(decode(path.read_bytes()), str(path))
    if not isinstance(content, dict):
        raise WorkbenchError(f"{path} holds no settings. Write them as `name: value` lines.")
    return content


def decode(raw: bytes, encoding: str | None = None) -> str:
    """Bytes as text, in the encoding given or else the likeliest one."""
    return raw.decode(encoding or "utf-8-sig")
