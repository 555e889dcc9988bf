"""Finding and loading a transformers model, with a plain message for each way that can fail."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch
from huggingface_hub import errors as hub
from huggingface_hub import resolve_revision
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]
from safetensors import SafetensorError
from torch import nn
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging as transformers_logging

from model_runner.devices import free_memory
from model_runner.language.architectures import cache_bytes, is_causal
from study.errors import UserError
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.language import Language

WORKING_BYTES = 500_000_000
"""Allowed for a chunk's activations and logits."""

MODEL_FILES = {".bin", ".jinja", ".json", ".model", ".py", ".safetensors", ".txt"}

LOADING_ERRORS = (
    hub.RevisionResolutionError,
    hub.StrictDataclassError,
    httpx.HTTPError,
    ImportError,
    OSError,
    SafetensorError,
    ValueError,
)


class ModelLoader:
    """A folder, or `NAME` or `NAME@REVISION` on the Hugging Face Hub. Nothing loads until used."""

    def __init__(self, name: str, settings: Language, device: torch.device, study: Path) -> None:
        self.name, self.settings, self.device = name, settings, device
        self.dtype: torch.dtype = getattr(torch, settings.dtype)
        places = Path(name).expanduser() if name.startswith("~/") else Path(name), study / name
        self.folder = next((place for place in places if place.is_dir()), None)
        self.source = str(self.folder) if self.folder else name.partition("@")[0]
        self.progress: Progress = silent

    @cached_property
    def revision(self) -> str:
        """The Hub's commit, or a hash of the folder's files."""
        with self._explained():
            if not self.folder:
                wanted = self.name.partition("@")[2] or None
                return resolve_revision(self.source, revision=wanted).resolved
            files = [path for path in self.folder.iterdir() if path.suffix in MODEL_FILES]
            return fingerprint({path.name: _sha256(path) for path in files})

    @cached_property
    def config(self) -> PreTrainedConfig:
        if self.folder and not (self.folder / "config.json").exists():
            raise UserError(
                f"{self.folder} has no config.json. Name a folder written by save_pretrained."
            )
        config: PreTrainedConfig = self._load(AutoConfig)
        own_code = "AutoModelForCausalLM" in getattr(config, "auto_map", {})
        causal = own_code or type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
        if config.is_encoder_decoder or not causal:
            raise self._not_causal()
        return config

    @cached_property
    def tokeniser(self) -> PreTrainedTokenizerBase:
        tokeniser: PreTrainedTokenizerBase = self._load(AutoTokenizer, config=self.config)
        if not tokeniser.encode("0", add_special_tokens=False):
            raise UserError(f"{self.name} has no tokeniser's files. Save them beside its weights.")
        return tokeniser

    def check_memory(self, tokens: int) -> None:
        """Refuse a model that cannot fit with `tokens` in its cache, before its download."""
        if "model" in vars(self) or getattr(self.config, "quantization_config", None):
            return
        with self._explained(), torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(
                self.config, trust_remote_code=self.settings.trust_remote_code
            )
        weights = outline.num_parameters() * self.dtype.itemsize
        needed = weights + cache_bytes(self.config, tokens, self.dtype) + WORKING_BYTES
        # Weights pass through the host's memory on their way to a GPU.
        for device, size in ({torch.device("cpu"): weights} | {self.device: needed}).items():
            if size > (free := free_memory(device)):
                raise self.memory_error(device, size, free)

    def memory_error(self, device: torch.device, needed: int = 0, free: int = 0) -> UserError:
        sizes = f"needs about {needed / 1e9:.1f} GB; {free / 1e9:.1f} GB is free"
        in_job = device.type != "cuda" and "SLURM_JOB_ID" in os.environ
        more = (
            "Give the job more (sbatch reads SBATCH_MEM_PER_NODE)" if in_job else "Free some memory"
        )
        halve = 'set dtype = "bfloat16" under [language] in study.toml, '
        return UserError(
            f"{self.name} {sizes if needed else 'ran out of memory'} on {device}. {more},"
            f" {halve if self.dtype is torch.float32 else ''}choose a smaller model, or serve it"
            " from a bigger machine and run it as openai:NAME."
        )

    @cached_property
    def model(self) -> PreTrainedModel:
        self.progress(f"Loading {self.name}", 0, 1)
        reporting = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        loaded = self._load(AutoModelForCausalLM, dtype=self.dtype, **reporting)
        model, report = cast(tuple[PreTrainedModel, dict[str, Any]], loaded)
        if missing := sorted([*report["missing_keys"], *(m[0] for m in report["mismatched_keys"])]):
            raise UserError(
                f"{self.name} lacks {len(missing)} of a causal language model's weights, such as"
                f" {missing[0]}, and they would be random. Name a complete causal model."
            )
        nn.Module.to(model, self.device)
        if not is_causal(model):
            raise self._not_causal()
        self.progress(f"Loading {self.name}", 1, 1)
        return model

    def _load(self, kind: Any, **options: Any) -> Any:
        pinned = {} if self.folder else {"revision": self.revision}
        trusted = self.settings.trust_remote_code
        with self._explained():
            return kind.from_pretrained(self.source, trust_remote_code=trusted, **pinned, **options)

    def _not_causal(self) -> UserError:
        return UserError(
            f"{self.name} is not a causal language model, one that reads from left to right."
            " Name one that is, such as hf:HuggingFaceTB/SmolLM2-135M."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Explain any failure, and hide transformers' bars, which would break up ours."""
        previous = transformers_logging.set_tqdm_hook(
            lambda bar, args, options: bar(*args, **options | {"disable": True})
        )
        try:
            yield
        except LOADING_ERRORS as error:
            raise UserError(f"{self.name} {_reason(error)}") from None
        finally:
            transformers_logging.set_tqdm_hook(previous)


def _reason(error: BaseException) -> str:
    match error.__cause__ if isinstance(error.__cause__, hub.HfHubHTTPError) else error:
        case hub.GatedRepoError():
            return (
                "is gated. Accept its terms on its Hugging Face page, then log in with"
                " `hf auth login` or set HF_TOKEN."
            )
        case hub.RevisionNotFoundError():
            return "has no such revision. After the @, give a branch, a tag or a commit."
        case hub.RevisionResolutionError():
            return (
                "has not been downloaded, and the Hugging Face Hub cannot be reached. Connect to"
                " the internet, or name a folder that holds the model."
            )
        case hub.HFValidationError():
            return "is neither a folder here nor a model's name, which looks like OWNER/MODEL."
        case hub.HfHubHTTPError(response=response) if response.status_code in (401, 403, 404):
            return (
                "is not a folder here, and the Hugging Face Hub has no such model that you may"
                " read. Check its spelling. For a private model, log in with `hf auth login`."
            )
    if "trust_remote_code" in str(error):
        return (
            "runs Python code of its own. If you have read that code and trust it, set"
            " trust_remote_code = true under [language] in study.toml."
        )
    return f"could not be loaded: {' '.join(str(error).split())[:400]}"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
