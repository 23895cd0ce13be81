"""Download SmolLM2-360M-Instruct and convert it for llama-server, with a template for tools.

    pip install gguf huggingface_hub safetensors sentencepiece
    python scripts/small_model/build.py .tools/smollm2.gguf

The model is by Hugging Face (HuggingFaceTB), under the Apache License 2.0.
"""
# mypy: disable-error-code="import-not-found"

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
# The model's own template leaves tools out of the prompt.
TEMPLATE = Path(__file__).with_name("tools.jinja")
SETTINGS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "head_count": "num_attention_heads",
    "head_count_kv": "num_key_value_heads",
    "layer_norm_rms_eps": "rms_norm_eps",
    "rope_freq_base": "rope_theta",
}


def add_tokenizer(writer: Any, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(texts)
    for token in tokenizer["added_tokens"]:
        kinds[token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.chat_template = TEMPLATE.read_text(encoding="utf-8")
    special.add_to_gguf(writer)


def add_weights(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    kinds = gguf.GGMLQuantizationType
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        stored = np.frombuffer(tensor["data"], np.uint8)
        weights = gguf.dequantize(stored, kinds[tensor["dtype"]]).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[rotary_order(len(weights), head_size)]
        kind = kinds.Q8_0 if weights.ndim > 1 else kinds.F32
        target = names.get_name(name.removesuffix(".weight")) + ".weight"
        writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)


def rotary_order(rows: int, head_size: int) -> list[int]:
    """llama.cpp rotates neighbouring rows; transformers, rows half a head apart."""
    half = head_size // 2
    firsts = (row for row in range(rows) if row % head_size < half)
    return [row for first in firsts for row in (first, first + half)]


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Convert {REPOSITORY} to GGUF.")
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    folder = Path(snapshot_download(REPOSITORY, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    output.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(output, "llama")
    for setting, name in SETTINGS.items():
        getattr(writer, f"add_{setting}")(config[name])
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
