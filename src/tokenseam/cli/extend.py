"""`tokenseam extend`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tokenseam._base.files import check_writable
from tokenseam._base.wording import count, escape_controls
from tokenseam.backends.libraries.tokenizers.extending import load_savable
from tokenseam.cli._input import corpus_options, min_frequency_option
from tokenseam.corpus.sources import Files, refuse_overwriting
from tokenseam.training.text_bpe import extend_bpe


@click.command("extend", short_help="Teach a BPE new tokens from a corpus.")
@click.argument("tokenizer")
@click.argument("corpus", nargs=-1, required=True)
@click.option("-n", "--new-tokens", type=int, required=True, help="How many tokens to add.")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A new or empty folder.")
@min_frequency_option
@corpus_options
def command(tokenizer: str, corpus: tuple[str, ...], output: str, **options: Any) -> None:
    """Add tokens from CORPUS to TOKENIZER, a Hub name or a path, and keep all its ids.

    CORPUS is one or more files, folders or quoted globs. AutoTokenizer loads the result.
    """
    files = Files(corpus, options["format"])
    folder = Path(output).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{output} exists already. Name a new or an empty folder.")
    refuse_overwriting([folder, folder / "tokenizer.json"], [files])
    check_writable(folder / "tokenizer.json" if folder.exists() else output)
    old = load_savable(tokenizer)
    new = extend_bpe(old, files, **options)
    with TemporaryDirectory(".partial", ".", folder.parent) as drafts:
        new.save_pretrained(draft := Path(drafts, folder.name))
        draft.replace(folder)
    click.echo(f"Added {count(len(new) - len(old), 'token')}, and wrote {escape_controls(output)}.")
