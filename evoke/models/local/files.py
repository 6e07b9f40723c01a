"""Finds the GGUF file that a source names, downloading and converting it the first time."""

import re
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, hf_hub_download, list_repo_files
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from evoke.models.local.convert import convert
from evoke.models.local.server import HUB_SOURCE
from evoke.state.errors import InputError

QUANTIZATIONS = ("q4_k_m", "q5_k_m", "q4_k_s", "q4_0", "q6_k", "q8_0", "f16")
"""In order of preference: the usual trade of size against quality comes first."""
SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


def locate(source: str, notify: Callable[[str], None]) -> Path:
    named = HUB_SOURCE.fullmatch(source)
    if (path := Path(source).expanduser()).is_file() or not named:
        return path
    folder = Path(constants.HF_HUB_CACHE).parent / "evoke" / source.replace("/", "--")
    folder.mkdir(parents=True, exist_ok=True)
    # Written last, this names the finished file, and spares later runs the network.
    pointer = folder / "path"
    with FileLock(folder / "lock"):
        if not (pointer.exists() and Path(pointer.read_text("utf-8")).is_file()):
            try:
                pointer.write_text(str(fetch(named["repo"], named["file"], folder, notify).absolute()), "utf-8")
            except (HfHubHTTPError, HFValidationError) as error:
                raise InputError(
                    f"{source} is no file here, and Hugging Face did not serve it ({type(error).__name__}). "
                    "Check the name; a private or gated model needs HF_TOKEN."
                ) from None
        return Path(pointer.read_text("utf-8"))


def fetch(repo: str, file: str | None, folder: Path, notify: Callable[[str], None]) -> Path:
    files = list_repo_files(repo)
    if file and file not in files:
        raise InputError(f"{repo} has no file {file}. Check the name, or give the repo alone.")
    if chosen := file or choose(files):
        notify(f"Downloading {chosen} from {repo}, once.")
        first, *_ = (hf_hub_download(repo, part) for part in shards(chosen, files))
        return Path(first)
    partial = folder / "model.partial"
    convert(repo, files, partial, notify)
    return partial.replace(folder / "model.gguf")


def choose(files: list[str]) -> str | None:
    """The best quantization on offer. An `mmproj` file is a model's vision part, not a model."""
    models = sorted(name for name in files if name.endswith(".gguf") and "mmproj" not in name.lower())
    preferred = (name for quantization in QUANTIZATIONS for name in models if quantization in name.lower())
    return next(preferred, models[0] if models else None)


def shards(chosen: str, files: list[str]) -> list[str]:
    """Every part of a model that may be split over several files, the first part first."""
    parts = sorted(name for name in files if SHARD.search(name) and SHARD.sub("", name) == SHARD.sub("", chosen))
    return parts or [chosen]
