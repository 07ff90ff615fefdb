"""`tokenseam train`: train a BPE on text, on lists of integers or on binary files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tokenseam._base.files import check_writable, write_text
from tokenseam._base.wording import count, escape_controls
from tokenseam.cli._input import corpus_options, files_in
from tokenseam.corpus.outputs import refuse_overwriting
from tokenseam.corpus.reading import read_documents
from tokenseam.training.sequence_bpe import SequenceBPE
from tokenseam.training.sequence_reading import read_sequences
from tokenseam.training.text_bpe import train_bpe

# The options that mean nothing for some kinds of input, with the kinds that they are for.
_ONLY_FOR = {
    "special_tokens": ("text",),
    "keep_whitespace": ("text",),
    "whole_files": ("text",),
    "field": ("text", "integers"),
    "encoding": ("text", "integers"),
    "alphabet": ("integers",),
}


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The .json file to write.")
@click.option(
    "--vocab-size",
    default=16_000,
    show_default=True,
    help="The most tokens to have, counting the alphabet.",
)
@click.option(
    "--kind",
    type=click.Choice(["text", "integers", "bytes"]),
    default="text",
    show_default=True,
    help="What the files hold: text, JSON Lines of integer lists, or any bytes.",
)
@click.option(
    "--min-frequency",
    type=click.IntRange(min=0),
    default=2,
    show_default=True,
    help="How often a pair must occur to be merged.",
)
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
def command(
    corpus: tuple[str, ...],
    output: str,
    vocab_size: int,
    kind: str,
    min_frequency: int,
    special_tokens: tuple[str, ...],
    alphabet: tuple[int, int] | None,
    quiet: bool,
    **reading: Any,
) -> None:
    """Train a BPE on text, integers or bytes.

    CORPUS is one or more files, folders or globs. Text gives a byte-level tokenizer.json;
    integers and bytes give a SequenceBPE file.
    """
    _refuse_idle_options(kind)
    if alphabet and alphabet[0] > alphabet[1]:
        raise click.UsageError("--alphabet takes the lower integer first.")
    files = files_in(corpus)
    _check_output(output, files)
    options: dict[str, Any] = {"min_frequency": min_frequency, "progress": not quiet}
    if kind == "text":
        documents = _documents(files, reading)
        tokenizer = train_bpe(documents, vocab_size, special_tokens=special_tokens, **options)
        write_text(output, tokenizer.to_str())
        size = tokenizer.get_vocab_size()
    else:
        model = SequenceBPE.train(
            map(Path.read_bytes, files)
            if kind == "bytes"
            else read_sequences(files, field=reading["field"], encoding=reading["encoding"]),
            vocab_size,
            alphabet=range(alphabet[0], alphabet[1] + 1) if alphabet else None,
            **options,
        )
        model.save(output)
        size = model.vocab_size
    click.echo(f"Wrote {count(size, 'token')} to {escape_controls(output)}.")
    if size < vocab_size:
        reason = "the corpus has no more pairs to merge. Give more data."
        if min_frequency > 1:
            reason = (
                f"no other pair occurs {min_frequency:,} times or more. Give more data, or lower "
                "--min-frequency."
            )
        click.echo(f"That is fewer than {vocab_size:,}: {reason}", err=True)


def _refuse_idle_options(kind: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        kinds = _ONLY_FOR.get(name := option.name or "", (kind,))
        if kind not in kinds and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} goes only with --kind {' or '.join(kinds)}.")


def _documents(files: list[Path], reading: dict[str, Any]) -> Iterator[str]:
    documents = read_documents(files, **reading)
    try:
        yield from documents
    except ValueError as error:
        raise ValueError(f"{error} For other data, add --kind integers or --kind bytes.") from error


def _check_output(output: str, files: list[Path]) -> None:
    """Find out now, and not after the training, whether the model can be written."""
    target = Path(output).expanduser()
    refuse_overwriting([target], files)
    check_writable(output)
    if target.suffix.lower() != ".json":
        raise ValueError(f"Cannot write {output}: a model is JSON. End the name in .json.")
