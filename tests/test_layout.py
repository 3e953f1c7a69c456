"""The rules of the layout that import-linter cannot see."""

import ast
import re

import pytest
from helpers import ROOT

import workbench as wb
from workbench.engine.registry import lookup

SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for top in ("workbench", "widgets")
    for path in (ROOT / top).rglob("*.py")
}
WORLDS = sorted(path.parent.name for path in (ROOT / "workbench" / "worlds").glob("*/world.py"))
GAMES = {"ultimatum", "dictator", "public-goods", "milgram", "naming", "crowds"}
MINDS = {"coded", "distilled", "live"}
MAY_IMPORT_WORLDS = {"workbench/worlds/__init__.py", "workbench/interventions.py", "workbench/measures.py"}


def imports_in(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def names_tested_in(text):
    """Each string that is compared with something, or is a key of a table, beside the code that does so."""
    for node in ast.walk(ast.parse(text)):
        parts = [node] if isinstance(node, ast.Compare | ast.MatchValue) else getattr(node, "keys", ())
        for part in filter(None, parts):
            for constant in ast.walk(part):
                if isinstance(constant, ast.Constant) and isinstance(constant.value, str):
                    yield constant.value, ast.unparse(node)


def worlds_known_to(path, text):
    found = {
        name.split(".")[2] for name in imports_in(text) if re.match(rf"workbench\.worlds\.({'|'.join(WORLDS)})\b", name)
    }
    found = set() if path in MAY_IMPORT_WORLDS else found
    # "feed" also names a prompt of `model.frame` and of `model.chat`, and a choice of `model.hears`.
    tested = {name for name, code in names_tested_in(text) if not re.search(r"hears|'speaker'|'judge'", code)}
    found |= (tested & set(WORLDS)) | ({"games"} if tested & GAMES else set())
    return {world for world in found if not path.startswith(f"workbench/worlds/{world}/")}


def minds_tested_in(text):
    return {
        name for name, code in names_tested_in(text) if name in MINDS and re.search(r"\.mind (==|!=|in|not in) ", code)
    }


def private_members(text, *, defined):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) == defined:
            yield node.attr
        elif defined and isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif defined and isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not defined and isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names)


def trespasses(source):
    """Private names that a package uses, does not define, and another package does."""
    own = {}
    for path, text in source.items():
        own.setdefault(path.rpartition("/")[0], set()).update(private_members(text, defined=True))
    anywhere = {name for names in own.values() for name in names if re.match("_[a-zA-Z]", name)}
    used = {path: set(private_members(text, defined=False)) & anywhere for path, text in source.items()}
    return {path: found for path, names in used.items() if (found := names - own[path.rpartition("/")[0]])}


@pytest.mark.slow
def test_nothing_outside_a_worlds_folder_imports_it_or_tests_for_it():
    assert WORLDS == ["commons", "feed", "forum", "games", "town"]
    assert {path: found for path, text in SOURCE.items() if (found := worlds_known_to(path, text))} == {}


@pytest.mark.parametrize(
    "code",
    [
        "from workbench.worlds.town.world import Town",
        "from workbench.worlds import town",
        "world in ('jury', 'town')",
        "{'town': TownScene}[world]",
        "settings.game == 'milgram'",
    ],
)
def test_knowing_a_world_is_noticed(code):
    assert worlds_known_to("workbench/plots/style.py", code)


def test_no_mind_is_tested_by_name():
    assert {path: found for path, text in SOURCE.items() if (found := minds_tested_in(text))} == {}
    assert minds_tested_in("study.model.mind in ('live', 'mine')") == {"live"}


@pytest.mark.parametrize("world", sorted(set(WORLDS) - {"feed"}))
def test_the_smaller_worlds_use_only_what_any_author_can(world):
    offered = {f"workbench.worlds.toolkit.{name}" for name in wb.extend.__all__}
    texts = [text for path, text in SOURCE.items() if path.startswith(f"workbench/worlds/{world}/")]
    imported = {name for text in texts for name in imports_in(text) if name.startswith("workbench")}
    assert imported & offered
    assert {name for name in imported - offered if not name.startswith(f"workbench.worlds.{world}.")} == set()


def test_every_world_has_the_one_base_class():
    assert all(issubclass(lookup("world", world).target, wb.extend.World) for world in WORLDS)


@pytest.mark.slow
def test_no_package_reads_anothers_private_members():
    assert trespasses(SOURCE) == {}
    assert trespasses(SOURCE | {"widgets/new.py": "fit._problem"}) == {"widgets/new.py": {"_problem"}}
