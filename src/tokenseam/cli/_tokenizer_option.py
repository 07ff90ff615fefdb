"""The option of the commands that take one tokenizer or several."""

import click

tokenizers_option = click.option(
    "-t",
    "--tokenizer",
    "tokenizers",
    multiple=True,
    default=["gpt2"],
    show_default=True,
    metavar="NAME",
    help="A Hub name, hf://NAME@REVISION, a path, tiktoken:NAME or hebrew-bpe. Repeat to compare.",
)
