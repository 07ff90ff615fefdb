"""Programs rely on these. A line of public_api.txt may be added or widened, never taken away."""

import inspect
from pathlib import Path

import click

import tokenseam
from tokenseam.cli import main


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return str(inspect.Signature(bare))


def describe(name, value):
    assert value.__doc__, f"{name} has no docstring"
    if not inspect.isclass(value):
        yield name + signature(value)
        return
    # Users get these from the library and do not make them.
    yield name + (
        "" if name in ("Alignment", "SequenceBPE", "View", "Vocabulary") else signature(value)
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
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            yield " ".join(["tokenseam", name, *parameter.opts, *parameter.secondary_opts])


def test_names_signatures_and_flags_are_as_pinned():
    pinned = Path(__file__).with_name("public_api.txt").read_text(encoding="utf-8").splitlines()
    assert list(public_api()) == pinned


def test_every_public_name_has_an_example():
    assert [n for n in tokenseam.__all__ if ">>>" not in getattr(tokenseam, n).__doc__] == []
