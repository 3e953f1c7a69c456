"""MkDocs hooks that add the reference to the site: the public names, the commands and the data's credits."""

import inspect
import pkgutil
import posixpath
import re
import sys
from pathlib import Path

import griffe
import typer
from mkdocs.structure.files import File

import widgets
import workbench as wb
from workbench.cli import app

ROOT = Path(__file__).parents[1]
RESULTS = [
    "workbench.experiments.effect:Effect",
    "workbench.experiments.comparison:Comparison",
    "workbench.calibration.fit.fit:Fit",
    "workbench.people.respondents:Respondents",
    "workbench.people.polls:Poll",
    "workbench.people.pretests:Pretest",
    "workbench.people.learning.lesson:Learned",
    "workbench.validation.audit:Audit",
    "workbench.validation.audition:Audition",
    "workbench.validation.benchmark:Benchmark",
]
# Pages of the site that are kept outside docs/, beside the data that they credit.
BORROWED = {
    "datasets/SOURCES.md": "reference/sources.md",
    "datasets/germany/LICENSE.md": "reference/german-licence.md",
}


class HelpText(griffe.Extension):
    """Show what `help` shows: a class of settings lists its fields only once it is imported."""

    def on_class(self, *, cls, **_):
        imported = getattr(sys.modules.get(cls.parent.path), cls.name, None)
        if cls.docstring and hasattr(imported, "model_fields"):
            cls.docstring.value = inspect.cleandoc(imported.__doc__)
            for field in imported.model_fields.keys() & cls.members.keys():
                del cls.members[field]


def entry(value, heading):
    lines = [f"::: {value.__module__}.{value.__qualname__}", "    options:", f"      heading: {heading}"]
    lines.append(f"      toc_label: {heading.rpartition('.')[2]}")
    if heading.startswith("wb.interventions."):  # Their other methods are for the authors of worlds.
        lines.append("      members: [placebo]" if hasattr(value, "placebo") else "      members: false")
    elif inspect.isclass(value):
        lines.append("      inherited_members: true")
    return "\n".join(lines)


def module_page(module, title):
    purpose = inspect.getdoc(module).partition("\n\n")[0]
    public = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    entries = [entry(value, f"{title}.{name}") for name, value in public.items() if callable(value)]
    return "\n\n".join([f"# {title}", purpose, *entries])


def results_page():
    kinds = [pkgutil.resolve_name(name) for name in RESULTS]
    entries = [entry(kind, kind.__name__) for kind in kinds]
    return "\n\n".join(["# Results", "What the functions return, and what you can ask of each.", *entries])


def commands_page():
    group = typer.main.get_command(app)
    parent = group.context_class(group, info_name="workbench", terminal_width=88)
    parts = ["# Commands", "Bad input exits with status 2 and a message. Ctrl+C stops any command."]
    for name, command in group.commands.items():
        if not command.hidden:
            usage = command.get_help(command.context_class(command, info_name=name, parent=parent))
            parts += [f"## {name}", f"```text\n{usage}\n```"]
    return "\n\n".join(parts)


def on_files(files, config):
    pages = {
        "reference/workbench.md": module_page(wb, "wb"),
        "reference/widgets.md": module_page(widgets, "widgets"),
        "reference/results.md": results_page(),
        "reference/commands.md": commands_page(),
    }
    for name in wb.__all__:
        if inspect.ismodule(module := getattr(wb, name)):
            pages[f"reference/{name}.md"] = module_page(module, f"wb.{name}")
    for source, page in BORROWED.items():
        pages[page] = (ROOT / source).read_text(encoding="utf-8")
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written to work in the repository. Point them at the same pages in the site."""
    here = page.file.src_uri
    source = {page: source for source, page in BORROWED.items()}.get(here, f"docs/{here}")

    def in_site(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        target = BORROWED.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(target, posixpath.dirname(here) or ".")

    return re.sub(r"(?<=\]\()[\w./-]+\.md", in_site, markdown)
