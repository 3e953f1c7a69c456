"""Text and YAML files as people save them."""

import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from workbench.errors import Setting, WorkbenchError
from workbench.files import migrations

MAX_YAML_BYTES = 5_000_000
_MAX_DIGITS, _MAX_DEPTH = 100, 100
_FIRST_LINES, _SAMPLE_LINES = 10, 500
_TEXT, _DATE, _INTEGER, _FLOAT = (f"tag:yaml.org,2002:{name}" for name in ("str", "timestamp", "int", "float"))


def parse_yaml(text: str, source: str) -> Any:
    """YAML 1.2, in which 0123 is decimal, 5e-2 is a number, and yes, 17:30 and dates are text."""
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = _MAX_DEPTH
    try:
        if (root := yaml.compose(text)) is None:
            return None
        keys = [key.value for key, _ in root.value] if isinstance(root, MappingNode) else []
        _prepare(root, {}, lambda scalar: migrations.is_text_in_old_yaml(scalar, keys, yaml.version))
        return yaml.constructor.construct_document(root)
    except DuplicateKeyError as error:
        name = re.search(r'"(.*?)"', str(error.problem), re.DOTALL)
        raise WorkbenchError(
            f"{source}{_line(error)}: {name[0] if name else 'a key'} is set twice. Keep one."
        ) from None
    except _TooLargeError as error:
        raise WorkbenchError(f"{source}{_line(error)}: {error.problem}") from None
    except (YAMLError, RecursionError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise WorkbenchError(
            f"{source}{_line(error)} is not valid YAML: {getattr(error, 'problem', error)}. "
            "Indent with spaces, and put quotes around text that holds a colon."
        ) from None


class _TooLargeError(MarkedYAMLError):
    pass


def _line(error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    return f", line {mark.line + 1}" if mark else ""


def _prepare(node: Node, sizes: dict[int, int], is_text: Callable[[str], bool]) -> int:
    """Mark what stays text, and return the node's size with its aliases written out."""
    if id(node) in sizes:
        return sizes[id(node)]
    if isinstance(node, ScalarNode):
        is_number = node.tag in (_INTEGER, _FLOAT)
        if node.tag == _DATE or (is_number and is_text(node.value)):
            node.tag = _TEXT
        elif node.tag == _INTEGER and len(node.value) > _MAX_DIGITS:
            problem = f"a number has {len(node.value):,} digits. Shorten it, or put quotes around it if it is text."
            raise _TooLargeError(problem=problem, problem_mark=node.start_mark)
        size = max(1, len(node.value))
    else:
        children = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
        size = 1 + sum(_prepare(child, sizes, is_text) for child in children)
    if size > MAX_YAML_BYTES:
        problem = f"its aliases (*name) repeat to over {MAX_YAML_BYTES // 10**6} MB of settings. Use fewer of them."
        raise _TooLargeError(problem=problem, problem_mark=node.start_mark)
    sizes[id(node)] = size
    return size


class _Representer(SafeRepresenter):
    def quoted_unless_plain(self, text: str) -> ScalarNode:
        # Left to itself, ruamel.yaml writes "?a" in a list, and some line breaks, in ways that read back otherwise.
        is_plain = text[:1].isalnum() and text.isprintable()
        return self.represent_scalar(_TEXT, text, style=None if is_plain else '"')


_Representer.add_representer(str, _Representer.quoted_unless_plain)


def dump_yaml(settings: dict[str, Any]) -> str:
    """Text that `parse_yaml` reads back the same, with keys in their order."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.Representer = (1, 2), _Representer
    yaml.width = MAX_YAML_BYTES  # Folding a long line can change the spaces in it.
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(settings, text)
    return text.getvalue()


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise WorkbenchError(f"{path} is over {MAX_YAML_BYTES // 10**6} MB, too large for a settings file.")
    try:
        content = parse_yaml(path.read_text(encoding_of(path)), str(path))
    except UnicodeError as error:
        raise WorkbenchError(f"{path} mixes encodings ({error}). Save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise WorkbenchError(f"{path} holds no settings. Write them as `name: value` lines.")
    return content


def encoding_of(path: Path) -> str:
    import chardet

    with path.open("rb") as file:  # A survey can be gigabytes of plain digits, which say nothing of its encoding.
        telling = (line for number, line in enumerate(file) if number < _FIRST_LINES or not line.isascii() or 0 in line)
        sample = b"".join(itertools.islice(telling, _SAMPLE_LINES))
    found = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        exclude_encodings=["mac-latin2"],  # It takes Windows' curly apostrophe for a letter.
        compat_names=False,
    )["encoding"]
    if found is None:
        raise WorkbenchError(
            f"{path.name} is damaged, or is not text in any usual encoding. Save it as UTF-8 (a table as CSV or xlsx), "
            f"or name its {Setting('encoding')}."
        )
    return found
