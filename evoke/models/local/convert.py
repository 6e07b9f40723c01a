"""Writes a SmolLM2-style checkpoint from Hugging Face as an 8-bit GGUF file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

from evoke.state.errors import InputError

Json = dict[str, Any]
DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
WEIGHTS = "model.safetensors"


def convert(repo: str, files: list[str], path: Path, notify: Callable[[str], None]) -> None:
    unsupported = InputError(
        f"{repo} has no GGUF file, and only SmolLM2-style chat models can be converted. "
        "Name a repo that holds this model as GGUF; such names often end in -GGUF."
    )
    if not {*DESCRIPTIONS, WEIGHTS} <= set(files):
        raise unsupported
    config, tokenizer, chat = (json.loads(Path(hf_hub_download(repo, name)).read_bytes()) for name in DESCRIPTIONS)
    if not (is_smollm(config, tokenizer) and isinstance(chat.get("chat_template"), str)):
        raise unsupported
    notify(f"Downloading and converting {repo}, once.")
    out = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    add_shape(out, config)
    add_tokenizer(out, config, tokenizer)
    out.add_chat_template(chat["chat_template"])
    add_weights(out, config, hf_hub_download(repo, WEIGHTS))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def is_smollm(config: Json, tokenizer: Json) -> bool:
    """Other Llama models would convert without an error, and then talk nonsense."""
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    return (
        config.get("model_type") == "llama"
        and not any(map(config.get, ("rope_scaling", "attention_bias", "mlp_bias", "quantization_config")))
        and "rope_theta" in config
        and [step["type"] for step in steps] == ["Digits", "ByteLevel"]
        and len(tokenizer["model"]["vocab"]) == config["vocab_size"]
    )


def add_shape(out: gguf.GGUFWriter, config: Json) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(out: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    vocab = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(vocab, key=vocab.get))
    out.add_token_types([kinds.CONTROL if i in special else kinds.NORMAL for i in range(len(vocab))])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def add_weights(out: gguf.GGUFWriter, config: Json, path: str) -> None:
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(path, "np") as weights:
        for key in weights.keys():  # noqa: SIM118 (not a dict)
            weight = weights.get_tensor(key)
            if (layer := key.split(".")[-2]) in heads:
                weight = interleave_rotary(weight, heads[layer])
            kind = gguf.GGMLQuantizationType["F32" if weight.ndim == 1 else "Q8_0"]
            name = names[key.removesuffix(".weight")] + ".weight"
            out.add_tensor(name, gguf.quantize(weight.astype(np.float32), kind), raw_dtype=kind)


def interleave_rotary(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """Hugging Face stores each head's rotary pairs as two halves; llama.cpp wants them adjacent."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, -1, columns).transpose(0, 2, 1, 3).reshape(rows, columns)
