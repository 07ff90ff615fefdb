"""The `tekken.json` of Mistral's models: a tiktoken pattern and ranks, after the special tokens."""

import base64
import json
from pathlib import Path
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.files import reading
from tokenseam.backends.libraries.mistral import MistralChat, TekkenEngine

# Files of these versions may list no special tokens. They then have the ones below.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIAL_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_MOST_SPECIAL_TOKENS = 100_000
_REMEDY = "Download it again. If it is a tokenizer of another format, give it its usual name."


def read(path: Path, content: str | None = None) -> Backend:
    with reading(path, "a valid Tekken file", _REMEDY):
        saved = json.loads(content or path.read_bytes())
        special_tokens = _special_tokens(saved)
        ranks = _ranks(saved, saved["config"]["default_vocab_size"] - len(special_tokens))
        engine = TekkenEngine(saved["config"]["pattern"], ranks, special_tokens)
    return Backend.of(engine).with_settings(chat_format=MistralChat(path, engine))


def _special_tokens(saved: Any) -> list[str]:
    config = saved["config"]
    if saved.get("special_tokens") is None and config["version"] in _EARLY_VERSIONS:
        pieces = _EARLY_SPECIAL_TOKENS.split()
    else:
        pieces = _in_rank_order(saved["special_tokens"], "token_str")
    total = config["default_num_special_tokens"]
    if not len(pieces) <= total <= _MOST_SPECIAL_TOKENS:
        raise ValueError(f"it claims {total:,} special tokens and lists {len(pieces):,}")
    pieces += [f"<SPECIAL_{token_id}>" for token_id in range(len(pieces), total)]
    if len(set(pieces)) < total:
        raise ValueError("it lists a special token twice")
    return pieces


def _ranks(saved: Any, size: int) -> list[bytes]:
    """Read the first `size` tokens. A file holds more than its model has."""
    ranks = list(map(base64.b64decode, _in_rank_order(saved["vocab"][:size], "token_bytes")))
    if len(set(ranks)) != size:
        raise ValueError(f"it claims {size:,} ordinary tokens and has {len(set(ranks)):,}")
    return ranks


def _in_rank_order(tokens: list[Any], key: str) -> list[Any]:
    if [token["rank"] for token in tokens] != list(range(len(tokens))):
        raise ValueError("its tokens are not in the order of their ranks")
    return [token[key] for token in tokens]
