"""Writes and reads an exported model's folder. It holds no code, and names none."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from uuid import uuid4

import safetensors.torch
import torch
from pydantic import ValidationError

from bench.export.description import FORMAT_VERSION, Description
from bench.methods import Method
from bench.methods.trainer import FittedModel
from cosgnn.errors import InputError

DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already there. Give --out a new folder, or remove it.")


def pack_weights(members: Sequence[Mapping[str, torch.Tensor]]) -> bytes:
    # Copies, as safetensors refuses views of one tensor, which the optimiser makes them.
    return safetensors.torch.save(
        {
            f"{index}.{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
            for index, tensors in enumerate(members)
            for name, tensor in tensors.items()
        }
    )


def write_model(folder: Path, description: Description, weights: bytes) -> None:
    """The folder appears whole, or not at all."""
    check_free(folder)
    digest = hashlib.sha256(weights).hexdigest()
    text = description.model_copy(update={"weights_sha256": digest}).model_dump_json(indent=2)
    folder = folder.resolve()
    partial = folder.with_name(f".{uuid4().hex}.partial")
    try:
        partial.mkdir(parents=True)
        (partial / WEIGHTS).write_bytes(weights)
        (partial / DESCRIPTION).write_bytes(text.encode() + b"\n")
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def read_model(folder: Path) -> tuple[Description, bytes]:
    for name in (DESCRIPTION, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}. Give the --out folder of `cosgnn export`.")
    damaged = "is damaged ({}). Copy or export the model again."
    try:
        content = json.loads((folder / DESCRIPTION).read_bytes())
        version = content["format_version"]
        description = None if version > FORMAT_VERSION else Description.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise InputError(f"{folder / DESCRIPTION} {damaged.format(cause)}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder / DESCRIPTION} {damaged.format(error)}") from None
    if description is None:
        raise InputError(
            f"{folder} has model format {version}, and this cosgnn reads up to {FORMAT_VERSION}. "
            "Upgrade cosgnn."
        )
    weights = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(weights).hexdigest() != description.weights_sha256:
        raise InputError(f"{folder / WEIGHTS} {damaged.format('its checksum differs')}")
    return description, weights


def restore_models(
    description: Description, weights: bytes, methods: Mapping[str, Method], device: str
) -> list[FittedModel]:
    """Each member, ready to predict."""
    tensors: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in safetensors.torch.load(weights).items():
        index, _, own = name.partition(".")
        tensors[index][own] = tensor
    scorer, models = description.scorer, []
    for place, member in enumerate(description.members):
        method, own_tensors = methods[member.method], tensors[str(place)]
        models.append(method.trainer_type.load(method, dict(member), own_tensors, scorer, device))
    return models
