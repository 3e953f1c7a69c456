"""A model's own chat template, turned into the fixed text that goes before and after a message."""

import re
from typing import NamedTuple, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from workbench.errors import Setting, WorkbenchError
from workbench.language.vocabulary import Vocabulary

TEMPLATE_KEY = "tokenizer.chat_template"
NO_THINKING = {"enable_thinking": False, "thinking": False}
# SmolLM3's template leaves out its dated preamble only when a system message says this.
NO_PREAMBLE = "/system_override"
_MESSAGE, _DATE = "\ue000message\ue000", "\ue000date\ue000"
_DATED_LINE = re.compile(rf"(?:[^\n<>\[\].\ue000]*{_DATE})+\.?\n?")
_TRAINING_TAG = re.compile(r"\{%-?\s*(?:end)?generation\s*-?%\}")


class Wrapping(NamedTuple):
    before: str
    after: str


# For a file that has these tokens and no template, as the SmolLM2 sizes have here.
_CHATML = Wrapping("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n")


def wrapping_for(vocabulary: Vocabulary) -> Wrapping:
    if template := vocabulary.about(TEMPLATE_KEY):
        return rendered(template, *vocabulary.bounds)
    if "<|im_start|>" in vocabulary.special.values():
        return _CHATML
    raise WorkbenchError(
        f"This model's file has no chat template. Set {Setting('model.prompting', 'plain')}, or use a chat model."
    )


def rendered(template: str, start: str = "", end: str = "") -> Wrapping:
    """The template sees only a stand-in for the message, so nothing that anyone writes can steer it.

    Examples
    --------
    >>> rendered("Today is {{ strftime_now('%A') }}.\\n<user>{{ messages[0].content }}<model>")
    Wrapping(before='<user>', after='<model>')
    """
    messages = [{"role": "user", "content": _MESSAGE}]
    if NO_PREAMBLE in template:
        messages.insert(0, {"role": "system", "content": NO_PREAMBLE})
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.globals.update(raise_exception=_refuse, strftime_now=lambda form: _DATE, date_string=_DATE)
    try:
        text = sandbox.from_string(_TRAINING_TAG.sub("", template)).render(
            messages=messages, add_generation_prompt=True, bos_token=start, eos_token=end, **NO_THINKING
        )
        before, after = _DATED_LINE.sub("", text).split(_MESSAGE)
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        raise WorkbenchError(
            f"This model's chat template cannot be used ({error}). Set {Setting('model.prompting', 'plain')}, or use "
            "another file."
        ) from None
    if after.rstrip().endswith("<think>"):  # Some templates always open a thought.
        after = f"{after.rstrip()}\n\n</think>\n\n"
    return Wrapping(before, after)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
