"""What a release promised, as plain data. Run this file on a release to record it: `python tests/release/pins.py`."""

import hashlib
import inspect
import json
import os
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import typer.main

import widgets
import workbench as wb
from workbench.cli import app

RECORD = Path(__file__).with_name("c106eae.json")
SAMPLES = Path(__file__).parents[1] / "samples"
PRESETS = [
    *("echo-chamber", "partisan-sorting", "forum", "town", "town-two-days", "commons", "ultimatum", "dictator"),
    *("public-goods", "public-goods-punishment", "milgram", "naming-game", "partisan-crowds"),
]
GAMES = PRESETS[6:]
RULES = ("degroot", "friedkin-johnsen", "deffuant", "hegselmann-krause", "voter")
PROBES = {
    "evaluation.probes": {
        "trust": {"question": "Do you trust others?", "opposite": "Do you distrust others?", "sample": 3},
        "why": {"question": "Why?", "kind": "text", "sample": 2},
    }
}
CODED = {"model.mind": "coded"}
FEED = {"scenario.agents": 40, "simulator.steps": 6, "simulator.replicates": 2}
TURNOVER = {"scenario.switching": 0.1, "scenario.replacement": 0.1, "scenario.cues": {"war": {"at": 2, "push": 1}}}
ON_FEEDS = [
    {"kind": "rerank", "ranker": "bridging", "at": 1, "share": 0.5},
    {"kind": "broadcast", "message": "Taxes are too high.", "opinion": 6, "at": 1, "until": 3},
    {"kind": "downrank", "above": 6, "at": 2},
    {"kind": "remove", "below": 1.5, "at": 2},
    {"kind": "hide-counts", "group": "Democrat"},
    {"kind": "commit", "opinion": 7, "share": 0.1, "at": 2},
    {"kind": "bots", "count": 3, "opinion": 1, "at": 1},
    {"kind": "ban", "most_connected": 2, "at": 3},
    {"kind": "rewire", "at": 2},
    {"kind": "contact", "pairs": 4, "at": 1},
    {"kind": "set", "settings": {"model.peer_gain": 2}, "at": 4},
]
ON_COMMONS = [
    {"kind": "attribution", "referral": 0.3, "at": 10},
    {"kind": "payment", "amount": 0.1, "at": 20},
    {"kind": "strike", "share": 0.5, "at": 30},
]
ON_THREADS = [{"kind": "regenerate", "post": 1, "speaker": "moderator"}, {"kind": "multiverse", "thread": 1}]
RUNS = {
    "feed, coded": ("echo-chamber", FEED | CODED),
    "feed, coded, with turnover": ("echo-chamber", FEED | CODED | TURNOVER | {"model.out_group_gain": -0.5}),
    "feed, coded, in turn": ("echo-chamber", FEED | CODED | {"simulator.order": "sequential"}),
    "feed, coded, shares": ("partisan-sorting", FEED | CODED | {"simulator.record": "shares"}),
    "feed, coded, intervened": ("echo-chamber", FEED | CODED | {"scenario.interventions": ON_FEEDS}),
    **{f"feed, {rule}": ("echo-chamber", FEED | {"model.mind": rule}) for rule in RULES},
    "feed, distilled": ("echo-chamber", FEED | PROBES | {"scenario.interventions": ON_FEEDS}),
    "feed, live": ("echo-chamber", FEED | {"model.mind": "live"}),
    "commons": ("commons", {"scenario.agents": 200, "simulator.replicates": 2, "scenario.interventions": ON_COMMONS}),
    "commons, probed": ("commons", {"scenario.agents": 20} | PROBES),
    "forum": ("forum", {"scenario.agents": 14, "scenario.interventions": ON_THREADS} | PROBES),
    "town": (
        "town",
        {"scenario.agents": 8, "scenario.interventions": [{"kind": "tell", "message": "No party.", "share": 0.3}]}
        | PROBES,
    ),
    **{f"{game}, coded": (game, CODED) for game in GAMES},
    **{f"{game}, scripted": (game, {"scenario.agents": 24} | PROBES) for game in GAMES},
}
WORDS = ["party", "taxes", "garden", "we", "should", "never", "talk", "about", "the", "cafe", "people", "good"]


class ScriptedBackend:
    """Takes llama.cpp's place below the store, so that the keys are the real ones. An answer hashes its request."""

    build = "scripted"

    def __init__(self, path):
        pass

    def score(self, requests):
        for index, request in enumerate(requests):
            yield index, [-(zlib.crc32((request.context + text).encode()) % 256) / 64 for text in request.continuations]

    def write(self, requests):
        for index, request in enumerate(requests):
            digest = hashlib.sha256(f"{request.prompt}{request.seed}".encode()).digest()
            yield index, " " + " ".join(WORDS[byte % len(WORDS)] for byte in digest[:7]) + "."


def scripted_embeddings(embedder, texts):
    """Unit vectors of quarters, whose products are exact on any processor."""
    digests = [list(hashlib.sha256(text.encode()).digest()[:16]) for text in texts]
    return np.where(np.array(digests) % 2, 0.25, -0.25).astype("<f4")


def digest(values):
    if values.dtype.kind == "f":
        values = values.astype(float).round(4) + 0.0
    return hashlib.sha256(json.dumps(values.tolist(), default=str).encode()).hexdigest()[:12]


def seeded_run(name, folder):
    """A digest of each variable of the run, and one of the keys under which its answers were stored."""
    preset, overrides = RUNS[name]
    model = folder / "scripted.gguf"
    model.write_bytes(b"scripted")
    with (
        mock.patch.dict(os.environ, WORKBENCH_CACHE=str(folder)),
        mock.patch("workbench.language.runtime.LlamaBackend", ScriptedBackend),
        mock.patch("workbench.language.embeddings._run", scripted_embeddings),
    ):
        run = wb.simulate(wb.study(preset, overrides | {"model.language": str(model)}))
    found = {str(key): f"{' '.join(v.dims)}: {digest(v.values)}" for key, v in run.variables.items()}
    if (folder / "answers.sqlite").is_file():
        with closing(sqlite3.connect(folder / "answers.sqlite")) as store:
            rows = store.execute("SELECT key, value FROM answers ORDER BY key").fetchall()
        # The store also holds the model's pace and its file's digest, which are this machine's own.
        keys = [key for key, value in rows if value.startswith("[") or value.endswith('=="')]
        found["stored answers"] = f"{len(keys)}: {digest(np.array(keys))}"
    return found


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)] for p in parameters]


def members(kind):
    """Methods with their arguments, and other attributes with None."""
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    found = {name: getattr(kind, name, None) for name in sorted(names) if not name.startswith("_")}
    return {name: arguments(value) if inspect.isfunction(value) else None for name, value in found.items()}


def public_names():
    modules = {"wb": wb, "widgets": widgets}
    modules |= {f"wb.{name}": getattr(wb, name) for name in ("plots", "measures", "export", "interventions")}
    found = {}
    for prefix, module in modules.items():
        for name in module.__all__:
            value = getattr(module, name)
            found[f"{prefix}.{name}"] = arguments(value) if inspect.isfunction(value) or module is widgets else None
    returned = (wb.audit, wb.audition, wb.benchmark, wb.predict_crowds, wb.measures.against_people)
    kinds = [inspect.signature(function).return_annotation for function in returned]
    kinds += [type(wb.load(SAMPLES / f"{name}-v1.nc")) for name in ("effect", "comparison", "fitted-effect", "fit")]
    kinds += [inspect.signature(kinds[-1].sbc).return_annotation]
    kinds += [getattr(widgets, name) for name in widgets.__all__ if name[0].isupper()]
    for kind in kinds:
        found |= {f"{kind.__name__}.{name}": value for name, value in members(kind).items()}
    study = type(wb.study())
    found |= {f"Study.{name}": members(study)[name] for name in ("replace", "to_yaml", "extensions", "standing")}
    return found | {"Broadcast.placebo": arguments(wb.interventions.Broadcast.placebo)}


def commands():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = [p.name for p in command.params if p.param_type_name == "argument"]
        for option in (p for p in command.params if p.param_type_name == "option"):
            found |= {f"{name} {flag}": str(option.default) for flag in [*option.opts, *option.secondary_opts]}
    return found


def flattened(settings, prefix):
    if not isinstance(settings, dict) or not settings:
        return {prefix: settings}
    return {k: v for key, value in settings.items() for k, v in flattened(value, f"{prefix}.{key}").items()}


def settings():
    """Every key of every preset with its value, and every field of what a study or an experiment can hold."""
    studies = {name: wb.study(name) for name in PRESETS}
    studies["probed"] = wb.study("echo-chamber", PROBES | TURNOVER | {"scenario.groups": {"all": {}}})
    found = {}
    for name, study in studies.items():
        for key, value in flattened(study.model_dump(mode="json"), name).items():
            text = json.dumps(value)
            found[key] = text if len(text) <= 24 else digest(np.array(text))
    for kind in (wb.Experiment, *(getattr(wb.interventions, name) for name in wb.interventions.__all__)):
        found[kind.__name__] = [getattr(kind, "kind", None), getattr(kind, "main_field", None)]
        for name, field in kind.model_fields.items():
            found[f"{kind.__name__}.{name}"] = "required" if field.is_required() else repr(field.default)
    return found


if __name__ == "__main__":
    record = {"names": public_names(), "commands": commands(), "settings": settings()}
    for run_name in RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            record[run_name] = seeded_run(run_name, Path(scratch))
    lines = [f"{json.dumps(part)}: {json.dumps(values)}" for part, values in record.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
