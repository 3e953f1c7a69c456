"""Steering vectors and LoRA adapters, as files and as changes to a loaded model."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np
from safetensors import SafetensorError

from workbench.errors import WorkbenchError
from workbench.files.atomic import replacing
from workbench.files.keys import key_of
from workbench.files.ownership import exporting
from workbench.files.places import cache_folder
from workbench.language.catalogue import AddOn
from workbench.language.convert import interleave, tensors_in, write_gguf
from workbench.language.native import Shape, Weights
from workbench.language.store import digest_of

_PLAIN_LORA = re.compile(r"base_model\.model\.(model\.layers\.\d+\.[\w.]+)\.lora_([AB])\.weight")


def attach(weights: Weights, add_ons: Sequence[AddOn]) -> None:
    for add_on in add_ons:
        path, shape = add_on.path, weights.shape
        digest = key_of(*map(digest_of, add_on.files))
        if path.is_dir():
            path = (
                cache_folder("models")
                / f"lora-{digest[:16]}-{weights.architecture}-{shape.heads}-{shape.key_heads}.gguf"
            )
            if not path.is_file():
                convert_peft(add_on.path, path, shape, weights.architecture)
        if (directions := directions_in(path, shape)) is None:
            weights.add_lora(path, add_on.scale)
        else:
            weights.directions = weights.directions + np.float32(add_on.scale) * directions


def directions_in(path: Path, shape: Shape) -> np.ndarray | None:
    """A control vector over (layer, width), or None if the file is a LoRA adapter."""
    try:
        reader = gguf.GGUFReader(path)
        about = {
            name: reader.fields[name].contents()
            for name in ("general.architecture", "general.type")
            if name in reader.fields
        }
    except (ValueError, IndexError, KeyError) as error:
        raise WorkbenchError(
            f"{path} is not a complete GGUF file ({error}). Name a control vector or adapter, or copy it again."
        ) from None
    if about.get("general.type") == "adapter":
        return None
    if about.get("general.architecture") != "controlvector":
        raise WorkbenchError(
            f"{path} is neither a control vector nor a LoRA adapter. Name the model first, and then those."
        )
    directions = np.zeros((shape.layers, shape.width), np.float32)
    for tensor in reader.tensors:
        layer = int(tensor.name.rpartition(".")[2])
        if not 0 < layer < shape.layers or tensor.data.shape != (shape.width,):
            raise WorkbenchError(f"{path} was made for a model of another size. Make a vector for this one.")
        directions[layer] = tensor.data
    return directions


def write_direction(path: Path, layer: int, direction: np.ndarray) -> None:
    """In llama.cpp's own format, so that its tools read it too."""
    with exporting(path) as temporary:
        writer = gguf.GGUFWriter(temporary, "controlvector")
        writer.add_string("controlvector.model_hint", "llama")
        writer.add_tensor(f"direction.{layer}", direction.astype(np.float32))
        write_gguf(writer)


def convert_peft(folder: Path, target: Path, shape: Shape, architecture: str = "llama") -> None:
    """From the folder that PEFT saves."""
    if architecture not in ("llama", "smollm3"):
        raise WorkbenchError(
            f"A PEFT folder can be used as it is only with Llama and SmolLM models, and this one is {architecture}. "
            f"Convert {folder} with llama.cpp's convert_lora_to_gguf.py, and name that file."
        )
    try:
        config = json.loads((folder / "adapter_config.json").read_text(encoding="utf-8-sig"))
        alpha = config["lora_alpha"] * (math.sqrt(config["r"]) if config.get("use_rslora") else 1)
        tensors = dict(tensors_in(folder / "adapter_model.safetensors"))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise WorkbenchError(f"Cannot read the adapter in {folder} ({error}). Save it again with PEFT.") from None
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    matches = list(map(_PLAIN_LORA.fullmatch, tensors))
    if (
        config.get("alpha_pattern")
        or config.get("rank_pattern")
        or not all(m and names.get_name(m[1]) for m in matches)
    ):
        raise WorkbenchError(
            f"The adapter in {folder} is for another model, or is not a plain LoRA of its layers. Convert it to GGUF "
            "with llama.cpp's own script, and name that file."
        )
    with replacing(target) as temporary:
        writer = gguf.GGUFWriter(temporary, architecture)
        writer.add_type("adapter")
        writer.add_string("adapter.type", "lora")
        writer.add_float32("adapter.lora.alpha", alpha)
        for match in filter(None, matches):
            weights, heads = tensors[match[0]], {"q_proj": shape.heads, "k_proj": shape.key_heads}.get(match[1][-6:])
            if heads and match[2] == "B":
                if len(weights) != shape.width // shape.heads * heads:
                    raise WorkbenchError(f"The adapter in {folder} is for a model of another size. Name that model.")
                weights = interleave(weights, heads)
            writer.add_tensor(
                f"{names.get_name(match[1])}.weight.lora_{match[2].lower()}", np.ascontiguousarray(weights)
            )
        write_gguf(writer)
