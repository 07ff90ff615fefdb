"""`tokenseam train` and `extend`, which learn a BPE from a corpus."""

import reprlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import click
from click.core import ParameterSource

from tokenseam._base.files import check_replaceable, check_writable, write_text
from tokenseam._base.wording import count, escape_controls
from tokenseam.backends.libraries.tokenizers.extending import load_savable
from tokenseam.cli._input import corpus_options
from tokenseam.corpus.documents import values_of
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.places import Place
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Files, refuse_overwriting
from tokenseam.training.alphabet import IntegerArray, as_integers
from tokenseam.training.sequence_bpe import SequenceBPE
from tokenseam.training.text_bpe import extend_bpe, train_bpe, why_fewer

# The options that mean nothing for some kinds of input, with the kinds that they are for.
_ONLY_FOR = {
    "special_tokens": ("text",),
    "keep_whitespace": ("text",),
    "whole_files": ("text",),
    "format": ("text", "integers"),
    "field": ("text", "integers"),
    "encoding": ("text", "integers"),
    "alphabet": ("integers",),
}
_min_frequency_option = click.option(
    "--min-frequency",
    type=click.IntRange(min=0),
    default=2,
    help="How often a pair must occur to be merged.",
)


@click.command("train")
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The .json file to write.")
@click.option(
    "--vocab-size", default=16_000, help="The most tokens to have, counting the alphabet."
)
@click.option(
    "--kind",
    type=click.Choice(["text", "integers", "bytes"]),
    default="text",
    help="What the files hold: text, JSON Lines of integer lists, or any bytes.",
)
@_min_frequency_option
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    metavar="TOKEN",
    help="A token that is never cut, such as '<|endoftext|>'. May be repeated.",
)
@click.option(
    "--alphabet",
    type=(int, int),
    metavar="FIRST LAST",
    help="Also know every integer from FIRST to LAST, even if the data lacks it.",
)
@corpus_options
def train_command(
    corpus: tuple[str, ...],
    output: str,
    vocab_size: int,
    kind: str,
    special_tokens: tuple[str, ...],
    alphabet: tuple[int, int] | None,
    min_frequency: int,
    **reading: Any,
) -> None:
    """Train a BPE on text, integers or bytes.

    CORPUS is one or more files, folders or globs. Text gives a byte-level tokenizer.json;
    integers and bytes give a SequenceBPE file.
    """
    _refuse_idle_options(kind)
    if alphabet and alphabet[0] > alphabet[1]:
        raise click.UsageError("--alphabet takes the lower integer first.")
    # To bytes, no suffix means anything.
    files = Files(corpus, "text" if kind == "bytes" else reading["format"])
    refuse_overwriting([output], [files])
    check_replaceable(output, "a model", '"added_tokens"|"tokenseam-sequence-bpe"')
    if not output.lower().endswith(".json"):
        raise ValueError(f"Cannot write {output}: a model is JSON. End the name in .json.")
    if kind == "text":
        options = {"min_frequency": min_frequency, "special_tokens": special_tokens, **reading}
        try:
            tokenizer = train_bpe(files, vocab_size, **options)
        except ValueError as error:
            if not str(error).startswith(tuple(map(str, files))):
                raise
            raise ValueError(f"{error} For other data, add --kind integers or bytes.") from error
        write_text(output, tokenizer.to_str())
        size = tokenizer.get_vocab_size()
    else:
        model = SequenceBPE.train(
            map(Path.read_bytes, files) if kind == "bytes" else _integers(files, **reading),
            vocab_size,
            alphabet=range(alphabet[0], alphabet[1] + 1) if alphabet else None,
            min_frequency=min_frequency,
            progress=reading["progress"],
        )
        model.save(output)
        size = model.vocab_size
    click.echo(f"Wrote {count(size, 'token')} to {escape_controls(output)}.")
    if size < vocab_size:
        click.echo(why_fewer(vocab_size, min_frequency), err=True)


def _refuse_idle_options(kind: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        kinds = _ONLY_FOR.get(name := option.name or "", (kind,))
        if kind not in kinds and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} goes only with --kind {' or '.join(kinds)}.")


def _integers(files: Files, **reading: Unpack[CorpusOptions]) -> Iterator[IntegerArray]:
    """Yield each record's list: the record itself, or its field."""
    [source] = open_corpora([files], reading)
    for reader in source.readers:
        for number, cell in reader.read():
            value, *more = values_of(cell, reader, number)
            place = Place(reader.part, number)
            if more or not isinstance(value, list) or bool in map(type, value):
                raise ValueError(
                    f"{place}: {reprlib.repr(cell)} is not a list of integers. Write one list a "
                    "line, such as [60, 64, 67], in a .jsonl file."
                )
            yield as_integers(value, f"{place}: the list")


@click.command("extend", short_help="Teach a BPE new tokens from a corpus.")
@click.argument("tokenizer")
@click.argument("corpus", nargs=-1, required=True)
@click.option("-n", "--new-tokens", type=int, required=True, help="How many tokens to add.")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="A new or empty folder.")
@_min_frequency_option
@corpus_options
def extend_command(tokenizer: str, corpus: tuple[str, ...], output: str, **options: Any) -> None:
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
