"""Programs rely on these. A line of public_api.txt may be added or widened, never taken away."""

import doctest
import inspect
import pickle
import re
from dataclasses import asdict, fields
from pathlib import Path
from typing import Unpack, get_args, get_origin

import anywidget
import click
import pytest

import tokenseam
from tokenseam import sphinxext
from tokenseam.alignment.inputs import DEFAULTS
from tokenseam.cli import main
from tokenseam.corpus.options import CorpusOptions, ReadOptions
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.options import AppearanceOptions, Options

# These have lines of their own.
APPEARANCE = ("header", "legend", "notes", "table", "colors", "label_colors")


def unpacked(function):
    """Name the keywords that a function declares with `Unpack`."""
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is Unpack:
            yield from get_args(parameter.annotation)[0].__annotations__


def spelled_out(parameter):
    """Give the name and the default of each option that a corpus's `**options` stands for."""
    if parameter.annotation != Unpack[CorpusOptions]:
        return [parameter]
    declared = inspect.signature(ReadOptions).parameters
    return [declared[name] for name in CorpusOptions.__annotations__]


def signature(function):
    declared = inspect.signature(function).parameters.values()
    parameters = [one for parameter in declared for one in spelled_out(parameter)]
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    defaults = asdict(Options()) | DEFAULTS
    bare[-1:-1] = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults.get(name))
        for name in unpacked(function)
        if name not in (*APPEARANCE, *CorpusOptions.__annotations__)
    ]
    return str(inspect.Signature(bare))


def as_called(line):
    """Leave out what no call depends on: the order of keywords, and the name after `**`."""
    positional, _, keywords = re.sub(r"\*\*\w+", "**", line).removesuffix(")").partition("*, ")
    return positional, sorted(keywords.split(", "))


def describe(name, value):
    assert value.__doc__, f"{name} has no docstring"
    if not inspect.isclass(value):
        yield name + signature(value)
        return
    # Users get these from the library and do not make them.
    yield name + (
        ""
        if name in ("Alignment", "Audit", "Diff", "InputDiff", "SequenceBPE", "View", "Vocabulary")
        else signature(value)
    )
    for member, found in inspect.getmembers(value):
        if member == "__call__" and inspect.isfunction(found):
            yield f"{name}.{member}{signature(found)}"
        elif callable(found) and not member.startswith("_"):
            yield from describe(f"{name}.{member}", found)
        elif not member.startswith("_"):
            yield f"{name}.{member}"


def public_api():
    for name in tokenseam.__all__:
        yield from describe(name, getattr(tokenseam, name))
    yield f"__version__ {type(tokenseam.__version__).__name__}"
    [row] = tokenseam.measure("hebrew-bpe", {"a": ["a"]}, progress=False).rows
    yield from (f"Report.rows[0].{name}" for name in dir(row) if not name.startswith("_"))
    for result in (tokenseam.diff("hebrew-bpe", "hebrew-bpe"), tokenseam.audit("hebrew-bpe")):
        own = [name for name in vars(result) if not name.startswith("_")]
        yield from (f"{type(result).__name__}.{name}" for name in own)
    explorer, inherited = tokenseam.explore(["hebrew-bpe"]), dir(anywidget.AnyWidget)
    for name in dir(explorer):
        if name not in inherited and not name.startswith("_"):
            member = getattr(explorer, name)
            yield f"explorer.{name}{signature(member) if callable(member) else ''}"
    yield from (
        f"appearance {name}" for name in AppearanceOptions.__annotations__ if name in APPEARANCE
    )
    yield from (f"colors {role.name}" for role in fields(Palette) if role.name != "labels")
    yield from (f".. tokenize:: :{name}:" for name in sorted(sphinxext._Tokenize.option_spec))
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            yield " ".join(["tokenseam", name, *parameter.opts, *parameter.secondary_opts])


def test_names_signatures_and_flags_are_as_pinned():
    pinned = Path(__file__).with_name("public_api.txt").read_text(encoding="utf-8").splitlines()
    assert list(map(as_called, public_api())) == list(map(as_called, pinned))


@pytest.mark.parametrize("method", ["align", "render"])
def test_help_names_every_option(method):
    function = getattr(tokenseam.EncodingVisualizer, method)
    assert set(unpacked(function)) <= set(re.findall(r"\w+", function.__doc__))


@pytest.mark.parametrize(
    ("method", "given", "option"),
    [
        ("align", "a", "max_tokens"),
        ("render", "a", "max_lenght"),
        ("render_ids", [5], "max_length"),
    ],
)
def test_an_option_that_a_call_lacks_is_refused(method, given, option):
    with pytest.raises(TypeError, match=rf"no option '{option}'.*help\(\w+\.{method}\)"):
        getattr(tokenseam.EncodingVisualizer("hebrew-bpe"), method)(given, **{option: 1})


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (tokenseam.measure, ["hebrew-bpe", ["a"]]),
        (tokenseam.diff, ["hebrew-bpe", "hebrew-bpe"]),
        (tokenseam.tokenize_dataset, [["a"], "hebrew-bpe", "absent/ids.bin"]),
        (tokenseam.train_bpe, [["a"], 300]),
        (tokenseam.extend_bpe, ["hebrew-bpe", ["a"], 1]),
    ],
)
def test_the_options_of_a_corpus_are_in_the_help_and_no_other_is_taken(function, arguments):
    assert all(f"`{name}" in function.__doc__ for name in CorpusOptions.__annotations__)
    for name in ("feild", "seam"):
        with pytest.raises(TypeError, match=rf"no option '{name}'.* takes field, format"):
            function(*arguments, **{name: "a"})


@pytest.mark.parametrize("name", tokenseam.__all__)
def test_every_public_name_has_an_example_that_shows_a_result(name):
    """`make test` runs the examples, so one that shows a result is checked by it."""
    examples = doctest.DocTestParser().get_examples(getattr(tokenseam, name).__doc__)
    assert any(example.want for example in examples)


def test_a_tokenizer_keeps_its_hash():
    """Stored reports are combined by this hash, so it must not change between releases."""
    [row] = tokenseam.measure("hebrew-bpe", {"a": ["a"]}, progress=False).rows
    assert (
        row.tokenizer_sha256 == "9ee045d2fd3852a8e4082f0dcd391407debbbcb33e74608ba694baaa0d014f9c"
    )


def test_pickles_of_the_first_release_load():
    stored = Path(__file__).with_name("annotation_and_token_0.1.0.pickle")
    assert pickle.loads(stored.read_bytes()) == [
        tokenseam.Annotation(0, 8, "LOC"),
        tokenseam.Token(1, 3797, "Ġcat", b" cat", 1, 5, "text"),
    ]
