"""The scripted model as a GGUF file and as a Hugging Face folder."""

import json
from pathlib import Path

import gguf
from safetensors.numpy import save_file
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from fuzzcall.engines.servers import weights
from fuzzcall.engines.servers.pieces import Pieces
from fuzzcall.values.base import JsonObject


def write_gguf(file: Path, pieces: Pieces, template: str | None) -> None:
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_name("fuzzcall scripted model")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(1)
    writer.add_context_length(weights.CONTEXT)
    writer.add_embedding_length(weights.WIDTH)
    writer.add_feed_forward_length(weights.WIDTH)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_rope_dimension_count(weights.WIDTH)
    writer.add_rope_freq_base(weights.ROPE_BASE)
    writer.add_layer_norm_rms_eps(weights.EPSILON)
    _add_vocabulary(writer, pieces)
    if template is not None:
        writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 1)
    for name, tensor in weights.tensors(pieces.size, adjacent_pairs=True).items():
        writer.add_tensor(f"{names[name.removesuffix('.weight')]}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer: gguf.GGUFWriter, pieces: Pieces) -> None:
    ordinary, added = pieces.ordinary(), [*pieces.added, *pieces.twins]
    kind = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(ordinary + added)
    writer.add_token_types(
        [kind.NORMAL] * len(ordinary)
        + [kind.CONTROL if token in pieces.control else kind.USER_DEFINED for token in added]
    )
    writer.add_token_merges([" ".join(pair) for pair in pieces.merges()])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(pieces.added[pieces.bos or pieces.stop[0]])
    # GGUF has room for three stop tokens. llama.cpp knows most others by their text.
    setters = (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id)
    for add, token in zip(setters, pieces.stop, strict=False):
        add(pieces.added[token])


def write_hugging_face(
    folder: Path, pieces: Pieces, template: str | None, response_template: JsonObject | None
) -> None:
    folder.mkdir(exist_ok=True)
    tensors = weights.tensors(pieces.size, adjacent_pairs=False)
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    _tokenizer(pieces).save(str(folder / "tokenizer.json"))
    if template is not None:
        (folder / "chat_template.jinja").write_bytes(template.encode())
    ids = {
        "bos_token_id": pieces.added.get(pieces.bos or ""),
        "eos_token_id": [pieces.added[token] for token in pieces.stop],
    }
    settings = {
        "generation_config.json": ids,
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "dtype": "float32",
            "vocab_size": 2 * pieces.size,
            "hidden_size": weights.WIDTH,
            "intermediate_size": weights.WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "max_position_embeddings": weights.CONTEXT,
            "rope_theta": weights.ROPE_BASE,
            "rms_norm_eps": weights.EPSILON,
            "tie_word_embeddings": False,
            **ids,
        },
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": pieces.bos,
            "eos_token": pieces.stop[0],
            "clean_up_tokenization_spaces": False,
            **({"response_template": response_template} if response_template else {}),
        },
    }
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content, indent=2), encoding="utf-8")


def _tokenizer(pieces: Pieces) -> Tokenizer:
    vocabulary = {token: index for index, token in enumerate(pieces.ordinary())}
    tokenizer = Tokenizer(models.BPE(vocabulary, pieces.merges()))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_tokens(
        [
            AddedToken(token, special=token in pieces.special, normalized=False)
            for token in (*pieces.added, *pieces.twins)
        ]
    )
    return tokenizer
