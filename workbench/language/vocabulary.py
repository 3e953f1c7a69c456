"""A GGUF model's tokenizer, and what its file says about how to speak to it."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.errors import Setting, WorkbenchError
from workbench.language.library import llama
from workbench.language.protocol import as_label

Tokens = tuple[int, ...]
_UNKNOWN, _CONTROL, _USER_DEFINED = 1, 8, 16  # Bits of llama.cpp's token attributes.


class Vocabulary:
    def __init__(self, model: Any) -> None:
        self._model, self._handle = model, llama().llama_model_get_vocab(model)
        self.size: int = llama().llama_vocab_n_tokens(self._handle)

    def about(self, key: str) -> str:
        """An entry of the file's metadata, or nothing."""
        size = llama().llama_model_meta_val_str(self._model, key.encode(), None, 0)
        out = ctypes.create_string_buffer(max(size, 0) + 1)
        llama().llama_model_meta_val_str(self._model, key.encode(), out, len(out))
        return out.value.decode("utf-8", "replace")

    def text(self, text: str, *, first: bool) -> Tokens:
        """Special tokens spelt out in the text stay text. `first` adds a start token if the model has one."""
        # llama.cpp finds user-defined tokens, such as <think>, even when told to look for no special ones.
        return self._tokenize(_broken_up(text, self._user_defined), first=first, special=False)

    def marked_up(self, before: str, text: str, after: str) -> Tokens:
        """Special tokens count in `before` and `after`, and never in the text between."""
        tokens = self._tokenize(before + _broken_up(text, self._any_special) + after, first=True, special=True)
        start = llama().llama_vocab_bos(self._handle)
        return tokens[1:] if tokens[:2] == (start, start) else tokens

    def continuation(self, context: str, text: str) -> Tokens:
        """The tokens that `text` has after `context`."""
        if self.adds_a_space:
            # If the two would share a token, cut as after a line break, which shares none.
            for lead in (context, "\n"):
                own, whole = self.text(lead, first=False), self.text(lead + text, first=False)
                if whole[: len(own)] == own:
                    return whole[len(own) :]
        return self.text(text, first=False)

    @cached_property
    def adds_a_space(self) -> bool:
        """SentencePiece puts one before any text, so a continuation cannot be tokenised alone."""
        return b"".join(map(self.piece, self._tokenize("a", first=False, special=False))) == b" a"

    def spellings(self, label: str) -> Tokens:
        """The tokens that are this label, however it is spaced or capitalised."""
        if not (found := self._labels.get(label)):
            raise WorkbenchError(
                f"This model has no token for the label {label!r}. Set {Setting('model.prompting', 'plain')}."
            )
        return tuple(found)

    def piece(self, token: int) -> bytes:
        out = ctypes.create_string_buffer(256)
        size = llama().llama_token_to_piece(self._handle, token, out, len(out), 0, False)
        return out.raw[:size]

    def ends_text(self, token: int) -> bool:
        return bool(llama().llama_vocab_is_eog(self._handle, token))

    @property
    def bounds(self) -> tuple[str, str]:
        """How the tokens that begin and end a text are spelt."""
        start, end = llama().llama_vocab_bos(self._handle), llama().llama_vocab_eos(self._handle)
        return self.special.get(start, ""), self.special.get(end, "")

    @cached_property
    def special(self) -> dict[int, str]:
        """The spelling of each token that is not ordinary text. Some models add runs of white space, which are."""
        marked = (token for token in range(self.size) if self._kind(token) & (_UNKNOWN | _CONTROL | _USER_DEFINED))
        texts = {token: llama().llama_vocab_get_text(self._handle, token).decode(errors="replace") for token in marked}
        return {token: text for token, text in texts.items() if text.strip(" \t\r\n▁")}

    @cached_property
    def unspeakable(self) -> list[int]:
        """The special tokens that have no place in a reply, such as the one that opens a thought."""
        return [token for token in self.special if not self.ends_text(token)]

    @cached_property
    def _any_special(self) -> re.Pattern[str]:
        return _starts_of(list(self.special.values()))

    @cached_property
    def _user_defined(self) -> re.Pattern[str]:
        return _starts_of([text for token, text in self.special.items() if self._kind(token) & _USER_DEFINED])

    @cached_property
    def _labels(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for token in range(self.size):
            found.setdefault(as_label(self.piece(token).decode(errors="replace")), []).append(token)
        return found

    def _kind(self, token: int) -> int:
        return llama().llama_vocab_get_attr(self._handle, token)

    def _tokenize(self, text: str, *, first: bool, special: bool) -> Tokens:
        raw = text.encode("utf-8", "replace")
        out = (ctypes.c_int32 * (3 * len(raw) + 8))()  # SentencePiece may spell a space in three bytes.
        return tuple(out[: llama().llama_tokenize(self._handle, raw, len(raw), out, len(out), first, special)])


@contextmanager
def vocabulary_of(path: Path) -> Iterator[Vocabulary | None]:
    """Without loading the weights. None if the file is no model, which loading it will explain."""
    settings = llama().llama_model_default_params()
    settings.vocab_only = True
    model = llama().llama_model_load_from_file(os.fsencode(path), settings)
    try:
        yield Vocabulary(model) if model else None
    finally:
        if model:
            llama().llama_model_free(model)


def _starts_of(spellings: list[str]) -> re.Pattern[str]:
    """Matches the first character of each. One of a single character is left alone, since it cannot be broken."""
    longer = [re.escape(spelling) for spelling in spellings if len(spelling) > 1]
    return re.compile(f"(?={'|'.join(longer) or '(?!)'}).", re.DOTALL)


def _broken_up(text: str, starts: re.Pattern[str]) -> str:
    return starts.sub(r"\g<0> ", text)
