"""The sample passages that come with the package, one in each of the gallery's languages."""

import json
from importlib.resources import files


def read_samples() -> tuple[dict[str, str], str]:
    """Return each language's passage, and the note that says who wrote them."""
    samples = json.loads((files("tokenseam") / "samples.json").read_text(encoding="utf-8"))
    passages = {passage["language"]: passage["text"] for passage in samples["passages"]}
    return passages, samples["note"]
