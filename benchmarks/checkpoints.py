"""Our conversion of SmolLM3-3B, and our multilingual embedder, beside their checkpoints in PyTorch.

    pip install --target peers torch transformers
    PYTHONPATH=peers python benchmarks/checkpoints.py [FOLDER]

They are installed apart, since transformers needs an older tokenizers than the workbench does. It takes 16 GB of
memory. Name a folder that holds the checkpoint, if there is one, to save downloading it again.
"""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import torch
from scipy.special import log_softmax
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from workbench.language import embeddings
from workbench.language.catalogue import MODELS, model_file
from workbench.language.chat import NO_PREAMBLE
from workbench.language.native import Context, Token
from workbench.language.protocol import Replying
from workbench.language.runtime import LlamaBackend
from workbench.machine import cpu_threads

MESSAGES = [
    "The harbour froze in January, so the ferry stayed in port for 19 days, and the islanders ran out of flour, "
    "coffee and lamp oil. Did the ferry sail that month? Answer yes or no.",
    "Schreibe einen kurzen Satz über die Straßenbahn in München, die wegen des Schnees später als sonst kam.",
]
PLAIN = (
    "A survey asks the same question of a few thousand people, and weights their answers so that they stand for a "
    "whole country. When it is repeated every other year, the changes show how public opinion has moved, although "
    "part of any change comes from the old dying and the young growing up."
)


def our_logs(backend: LlamaBackend, texts: list[list[int]]) -> np.ndarray:
    rows = []
    for tokens in texts:
        with closing(Context(backend.weights, length=256, sequences=1, shared=True, threads=cpu_threads())) as context:
            rows += context.decode([Token(token, at, (0,), True) for at, token in enumerate(tokens)])
    return log_softmax(np.array(rows), axis=1)


@torch.no_grad()
def their_logs(model, texts: list[list[int]]) -> np.ndarray:
    return log_softmax(np.concatenate([model(torch.tensor([tokens])).logits[0] for tokens in texts]), axis=1)


def show(name: str, truth: np.ndarray, logs: np.ndarray) -> None:
    divergence = (np.exp(truth) * (truth - logs)).sum(axis=1).mean()
    same = (truth.argmax(axis=1) == logs.argmax(axis=1)).mean()
    print(f"{name}: KL divergence {divergence:.4f} nats, the same likeliest token at {same:.0%} of {len(logs)} places")


def language_model(folder: str | None) -> None:
    origin = MODELS["smollm3-3b"]
    source = {"pretrained_model_name_or_path": folder or origin.repository, "revision": origin.revision}
    tokenizer, backend = AutoTokenizer.from_pretrained(**source), LlamaBackend(model_file("smollm3-3b"))
    texts = [tokenizer(PLAIN)["input_ids"]]
    for message in MESSAGES:
        chat = [{"role": "system", "content": NO_PREAMBLE}, {"role": "user", "content": message}]
        texts.append(
            tokenizer.apply_chat_template(chat, add_generation_prompt=True, enable_thinking=False)["input_ids"]
        )
    ours = [backend.vocabulary.text(PLAIN, first=True), *(backend.prompt(Replying(each, 0)) for each in MESSAGES)]
    print("The same tokens:", list(map(list, ours)) == texts)

    model = AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    truth = their_logs(model, texts)
    show("Q4_0", truth, our_logs(backend, texts))
    show("Q8_0", truth, our_logs(LlamaBackend(model_file("smollm3-3b:q8_0")), texts))
    for layer in model.model.layers:
        layer.self_attn.use_rope = True
    show("Broken on purpose, with positions in every layer", truth, their_logs(model, texts))


def our_embeddings(texts: list[str], name: str) -> np.ndarray:
    """In a process that ignores PYTHONPATH, and so has the workbench's own tokenizers."""
    script = "import sys; from workbench.language.embeddings import embed; "
    script += "print(embed(sys.argv[2:], sys.argv[1]).tolist())"
    return np.array(json.loads(subprocess.check_output([sys.executable, "-E", "-c", script, name, *texts])))


@torch.no_grad()
def embedder() -> None:
    name, texts = embeddings.MULTILINGUAL_EMBEDDER, [*MESSAGES, PLAIN]
    folder = embeddings.fetch(name)
    batch = AutoTokenizer.from_pretrained(name)(texts, padding=True, return_tensors="pt")
    sums = (AutoModel.from_pretrained(folder)(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    theirs = torch.nn.functional.normalize(sums).numpy()
    print(f"Embeddings differ by at most {np.abs(our_embeddings(texts, name) - theirs).max():.1e}")


if __name__ == "__main__":
    language_model(sys.argv[1] if sys.argv[1:] else None)
    embedder()
