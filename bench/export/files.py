"""Writes and reads an exported model's folder. It holds no code, and names none."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import safetensors.torch
import torch
from pydantic import ValidationError

from bench.export.description import FORMAT_VERSION, Description, Member
from cosgnn.errors import InputError
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.nn.network import GraphNetwork
from cosgnn.training.building import Claims, Model
from cosgnn.training.objectives import OBJECTIVES

DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already there. Give --out a new folder, or remove it.")


def pack_weights(models: Sequence[Model]) -> bytes:
    # Copies, as safetensors refuses views of one tensor, which the optimiser makes them.
    return safetensors.torch.save(
        {
            f"{index}.{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
            for index, model in enumerate(models)
            for name, tensor in model.state_dict().items()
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
    description: Description, weights: bytes, network: type[GraphNetwork]
) -> list[Model]:
    """Each member, ready to predict on the CPU."""
    tensors, models = safetensors.torch.load(weights), []
    for index, member in enumerate(description.members):
        prefix = f"{index}."
        with torch.random.fork_rng(devices=[]):
            model = _blank_model(description, member, network)
        state = {k.removeprefix(prefix): t for k, t in tensors.items() if k.startswith(prefix)}
        model.load_state_dict(state)
        models.append(model.eval())
    return models


def _blank_model(description: Description, member: Member, network: type[GraphNetwork]) -> Model:
    objective = OBJECTIVES[description.objective](len(description.classes), description.metric)
    encoder = FeatureEncoder.blank(*member.encoder)
    sizes = {"in_channels": encoder.out_channels, "out_channels": objective.outputs}
    if network.uses_structure:
        sizes["num_node_stats"] = len(member.node_statistics)
        sizes["num_graph_stats"] = len(member.graph_statistics)
    built = network(**sizes, **member.options)  # type: ignore[arg-type]
    built.resize(member.sizes)
    model = Model(encoder, built, objective)
    model.claims = model.claims.within(Claims(member.merges_twins, member.capturable))
    return model
