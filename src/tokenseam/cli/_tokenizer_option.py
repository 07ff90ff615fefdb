"""The options that name a command's tokenizers and say how they read text."""

from functools import partial

import click

_FORMS = "A Hub name, hf://NAME@REVISION, a path, tiktoken:NAME or hebrew-bpe."

_option = partial(click.option, "-t", "--tokenizer", metavar="NAME", help=_FORMS)
_repeatable = partial(_option, "tokenizers", multiple=True, default=["gpt2"], show_default=True)

tokenizers_option = _repeatable(help=f"{_FORMS} Repeat to compare.")
# click would silently keep the last of several, so the command gets them all and can refuse.
one_tokenizer_option = _repeatable()
required_tokenizer_option = _option(required=True)

split_special_tokens_option = click.option(
    "--split-special-tokens",
    is_flag=True,
    callback=lambda context, option, is_given: is_given or None,  # None follows the tokenizer.
    help="Read typed ones as plain text.",
)
