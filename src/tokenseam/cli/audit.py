"""`tokenseam audit`."""

import click

from tokenseam.auditing.audit import as_data, audit
from tokenseam.cli._output import Verdict, verdict_options


@click.command("audit", short_help="Check a tokenizer for defects.")
@click.argument("tokenizer")
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@click.option(
    "--allow",
    "allowed",
    multiple=True,
    metavar="CODE",
    help="Do not fail on findings with this code. Can be repeated.",
)
@verdict_options
def command(tokenizer: str, strict: bool, allowed: tuple[str, ...]) -> Verdict:
    """Check TOKENIZER, a Hub name or a path, for defects, and describe its choices.

    Exits with 0 if no finding is an error, with 1 if one is, and with 2 if it cannot check.
    """
    result = audit(tokenizer)
    failing = ("error", "warning") if strict else ("error",)
    is_well = all(one.level not in failing or one.code in allowed for one in result.findings)
    return result, as_data, is_well
