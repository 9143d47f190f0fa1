"""A one-layer Llama, set by hand, whose one attention head copies the token a fixed distance back.

An embedding is the token's id as signs, and a constant. Query and key read only the constant, and the
query is turned back by the distance, so RoPE scores that one position highest. Value and output move the
signs to a free slot, which the output matrix reads. A twin has its token's embedding but is never emitted.
"""

import numpy as np
from numpy.typing import NDArray

REACH = 1024
"""The first token emitted is the one this far from the end of the prompt."""
CONTEXT = 32768
WIDTH = 32
ROPE_BASE = 1000.0
EPSILON = 1e-6

_BITS = 15
_CONSTANT = _BITS
_SLOT = slice(_BITS + 1, 2 * _BITS + 1)
# Large enough that no temperature in use and no 16-bit cache changes the token.
_SHARPNESS = 120.0
_CONFIDENCE = 30.0

Tensor = NDArray[np.float32]


def tensors(tokens: int, *, adjacent_pairs: bool) -> dict[str, Tensor]:
    """The weights, by Hugging Face name. GGUF turns adjacent pairs, transformers the two halves."""
    signs = 2.0 * (np.arange(tokens)[:, None] >> np.arange(_BITS) & 1) - 1.0
    embedding = np.zeros((tokens, WIDTH))
    embedding[:, :_BITS] = signs
    embedding[:, _CONSTANT] = 1.0
    head = np.zeros((2 * tokens, WIDTH))
    head[:tokens, _SLOT] = _CONFIDENCE * signs

    pairs = np.arange(WIDTH // 2)
    angles = -(REACH - 1) * ROPE_BASE ** (-2 * pairs / WIDTH)
    first, second = (2 * pairs, 2 * pairs + 1) if adjacent_pairs else (pairs, pairs + WIDTH // 2)
    query, key, value, output, zero = np.zeros((5, WIDTH, WIDTH))
    query[first, _CONSTANT] = _SHARPNESS * np.cos(angles)
    query[second, _CONSTANT] = _SHARPNESS * np.sin(angles)
    key[first, _CONSTANT] = 1.0
    value[:_BITS, :_BITS] = output[_SLOT, :_BITS] = np.eye(_BITS)

    layer = {
        "input_layernorm": np.ones(WIDTH),
        "self_attn.q_proj": query,
        "self_attn.k_proj": key,
        "self_attn.v_proj": value,
        "self_attn.o_proj": output,
        "post_attention_layernorm": np.ones(WIDTH),
        **{f"mlp.{part}_proj": zero for part in ("gate", "up", "down")},
    }
    modules = {
        "model.embed_tokens": np.vstack([embedding, embedding]),
        **{f"model.layers.0.{name}": weight for name, weight in layer.items()},
        "model.norm": np.ones(WIDTH),
        "lm_head": head,
    }
    return {f"{name}.weight": weight.astype(np.float32) for name, weight in modules.items()}
