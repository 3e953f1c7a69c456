"""GGUF files of random weights, in architectures and with a tokenizer unlike SmolLM2's."""

import string

import gguf
import numpy as np

from workbench.language.convert import write_gguf

WIDTH, HEADS, INNER = 64, 2, 128
SPECIAL = {"<unk>": 2, "<s>": 3, "</s>": 3, "[INST]": 3, "[/INST]": 3, "<think>": 4}
WORDS = ["▁", "▁a", "at", "▁c", "▁cat", "▁s", "▁sat", "no", "▁no", "es", "yes", "▁yes", *string.ascii_letters, '"']
TEMPLATE = "{{ bos_token }}{% for m in messages %}[INST] {{ m.content }} [/INST]{% endfor %}"
_ATTENTION = dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (WIDTH, WIDTH))
_FORWARD = {"ffn_norm": (WIDTH,), "ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
_HEAD_NORMS = dict.fromkeys(("attn_q_norm", "attn_k_norm"), (WIDTH // HEADS,))
_CONVOLUTION = {
    "shortconv.conv": (WIDTH, 3),
    "shortconv.in_proj": (3 * WIDTH, WIDTH),
    "shortconv.out_proj": (WIDTH, WIDTH),
}
_STATE_SPACE = {
    **{"ssm_in": (2 * INNER, WIDTH), "ssm_conv1d": (INNER, 4), "ssm_conv1d.bias": (INNER,), "ssm_x": (36, INNER)},
    **{"ssm_dt": (INNER, 4), "ssm_dt.bias": (INNER,), "ssm_a": (INNER, 16), "ssm_d": (INNER,)},
    "ssm_out": (WIDTH, INNER),
}
LAYERS = {
    "llama": [_ATTENTION | _FORWARD] * 2,
    "lfm2": [_CONVOLUTION | _FORWARD, _ATTENTION | _HEAD_NORMS | _FORWARD],  # Hybrid.
    "mamba": [_STATE_SPACE] * 2,  # Recurrent.
}


def tiny_model(path, architecture="llama", *, template=TEMPLATE, **writing):
    layers, random = LAYERS.get(architecture, LAYERS["llama"]), np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, architecture, **writing)
    writer.add_block_count(len(layers))
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(0 if architecture == "mamba" else HEADS)
    writer.add_head_count_kv([HEADS * ("attn_k" in layer) for layer in layers])
    writer.add_layer_norm_rms_eps(1e-5)
    sizes = {"shortconv.l_cache": 3, "ssm.conv_kernel": 4, "ssm.inner_size": INNER, "ssm.state_size": 16}
    for key, size in (sizes | {"ssm.time_step_rank": 4}).items():
        writer.add_uint32(f"{architecture}.{key}", size)

    kinds = SPECIAL | {f"<0x{byte:02X}>": 6 for byte in range(256)} | dict.fromkeys(WORDS, 1)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    writer.add_token_scores([float(len(token)) for token in kinds])
    if template:
        writer.add_chat_template(template)

    shapes = {
        "token_embd": (len(kinds), WIDTH),
        "token_embd_norm" if architecture == "lfm2" else "output_norm": (WIDTH,),
    }
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}": shape for name, shape in (layer | {"attn_norm": (WIDTH,)}).items()}
    for name, shape in shapes.items():
        values = np.ones(shape) if name.endswith("norm") else random.normal(0, 0.2, shape)
        suffix = "" if name.endswith(("bias", "ssm_a", "ssm_d")) else ".weight"
        writer.add_tensor(name + suffix, (-np.abs(values) if name.endswith("ssm_a") else values).astype(np.float32))
    write_gguf(writer)
    return path
