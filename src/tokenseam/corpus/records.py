"""Take the text from a record of JSON Lines."""

import json

from tokenseam._base.checks import check_text
from tokenseam._base.wording import listing, quoted


class BadLineError(Exception):
    """Says what is wrong with a line; the reader adds the file and the place."""


def text_of_record(line: str, field: str) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = str(error)
        if isinstance(error, json.JSONDecodeError):
            reason = f"{error.msg}: column {error.pos + 1}"
        remedy = "mend or remove this one."
        if line.lstrip().startswith("[") or line.rstrip().endswith(("[", "{")):
            remedy = "convert JSON that spans lines first, an array with jq -c '.[]'."
        raise BadLineError(
            f"this is not valid JSON ({reason}). JSON Lines has one whole object on each "
            f"line: {remedy}"
        ) from None
    if not isinstance(record, dict):
        convert = " Convert an array of them with jq -c '.[]'." * isinstance(record, list)
        raise BadLineError(
            f'this is not a JSON object. Write each line as {{"{field}": "…"}}.{convert}'
        )
    if field not in record:
        others = listing([quoted(key) for key in record], 8) or "none"
        raise BadLineError(
            f"there is no field {quoted(field)}. Name the text's field with the option "
            f"field; this record has {others}."
        )
    document: str = record[field]
    try:
        check_text(document, f"the field {quoted(field)}")
    except TypeError:
        raise BadLineError(
            f"the field {quoted(field)} holds {json.dumps(document)[:40]}, not a string. "
            "Mend or remove the record, or name another field."
        ) from None
    except ValueError as error:
        raise BadLineError(error) from None
    return document
