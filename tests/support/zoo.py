"""Real tokenizers of every family, each loaded once. Tests must not change them."""

from functools import cache
from importlib.resources import files

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HUB = {
    "gpt2": "gpt2",
    "roberta": "roberta-base",
    "bert": "bert-base-uncased",
    "mbert": "bert-base-multilingual-cased",
    "t5": "google-t5/t5-small",
    "xlmr": "xlm-roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}
FAMILIES = [*HUB, "auto-xlmr", "byt5", "tiktoken", "sp-t5", "sp-mistral", "auto-mistral"]
MISTRAL_MODEL = str(files("mistral_common") / "data" / "tokenizer.model.v1")


@cache
def load(family):
    if family in HUB:
        return Tokenizer.from_file(hf_hub_download(HUB[family], "tokenizer.json"))
    if family == "tiktoken":
        return tiktoken_gpt2()
    if family.startswith("sp-"):
        from sentencepiece import SentencePieceProcessor

        path = (
            MISTRAL_MODEL if family == "sp-mistral" else hf_hub_download(HUB["t5"], "spiece.model")
        )
        return SentencePieceProcessor(model_file=path)

    import transformers

    if family == "byt5":
        return transformers.ByT5Tokenizer()
    if family == "auto-mistral":
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(MISTRAL_MODEL, f"{folder}/tokenizer.model")
            return transformers.LlamaTokenizerFast.from_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(HUB[family.removeprefix("auto-")])


@cache
def gpt2_bytes():
    """GPT-2's vocabulary as bytes by id, decoded with the table that transformers ships."""
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    vocabulary = load("gpt2").get_vocab()
    return {i: bytes(byte_of[letter] for letter in piece) for piece, i in vocabulary.items()}


def tiktoken_gpt2(pattern=None):
    """A tiktoken encoding that needs no download."""
    import tiktoken
    from tiktoken_ext.openai_public import r50k_pat_str

    return tiktoken.Encoding(
        "gpt2-tiktoken",
        pat_str=pattern or r50k_pat_str,
        mergeable_ranks={spelled: i for i, spelled in gpt2_bytes().items() if i != 50256},
        special_tokens={"<|endoftext|>": 50256},
    )


@cache
def _unlimited(family):
    copy = Tokenizer.from_str(load(family).to_str())
    copy.no_truncation()
    copy.no_padding()
    return copy


def library_ids(family, text, add_special_tokens=True):
    """What the library itself gives, with truncation and padding off."""
    if family in HUB:
        return _unlimited(family).encode(text, add_special_tokens=add_special_tokens).ids
    if family == "tiktoken":
        return load(family).encode(text, allowed_special="all")
    if family.startswith("sp-"):
        return load(family).encode(text)
    return load(family).encode(text, add_special_tokens=add_special_tokens)


@cache
def visualizer(family):
    from tokenseam import EncodingVisualizer

    return EncodingVisualizer(load(family), name=family)


def backend(family):
    """The visualizer's adapter, so that what it works out from a vocabulary is worked out once."""
    return visualizer(family)._tokenizer.backend()
