"""Objects that hold a tokenizer are taken as that tokenizer."""

from types import SimpleNamespace

import pytest
import transformers
import zoo

from tokenseam import EncodingVisualizer, audit, compare, measure, tokenize_dataset


@pytest.mark.slow
def test_a_processor():
    processor = transformers.AutoProcessor.from_pretrained("openai/whisper-tiny")
    ids = EncodingVisualizer(processor).align("Low tide").ids
    assert list(ids) == processor.tokenizer("Low tide").input_ids


@pytest.mark.slow
def test_a_pipeline():
    pytest.importorskip("torch")
    pipeline = transformers.pipeline("text-generation", "distilbert/distilgpt2")
    assert EncodingVisualizer(pipeline).align("a cat").ids == (64, 3797)


@pytest.mark.slow
def test_a_sentence_transformer_has_its_own_limit(tmp_path):
    model = pytest.importorskip("sentence_transformers").SentenceTransformer(zoo.HUB["minilm"])
    visualizer = EncodingVisualizer(model)
    assert "limit of 256 tokens" in visualizer.align("word " * 600).notes[0]
    model.max_seq_length = 64
    assert "limit of 64 tokens" in visualizer.align("word " * 600).notes[0]
    assert measure(model, ["a cat"], progress=False).rows[0].tokens == 2
    assert (
        tokenize_dataset(["a cat"], model, tmp_path / "a.bin", end_token=None, progress=False) == 2
    )


def test_a_visualizer_keeps_its_name():
    named = EncodingVisualizer("hebrew-bpe", name="mine")
    assert "mine" in repr(compare([named, EncodingVisualizer("gpt2")], "a"))
    assert "mine" in repr(audit(named))


def test_the_holder_is_followed():
    holder = SimpleNamespace(tokenizer=zoo.load("gpt2"))
    visualizer = EncodingVisualizer(holder)
    holder.tokenizer = zoo.load("bert")
    assert list(visualizer.align("a cat").ids) == zoo.library_ids("bert", "a cat")


def test_a_dataset_takes_the_ids_of_an_objects_own_encode(tmp_path):
    wrapper = SimpleNamespace(tokenizer=zoo.load("gpt2"), encode=lambda text: [7, 7, 7])
    assert tokenize_dataset(["a"], wrapper, tmp_path / "a.bin", end_token=None, progress=False) == 3


def test_a_processor_writes_chats_with_its_own_template():
    processor = transformers.AutoProcessor.from_pretrained("openai/whisper-tiny")
    processor.tokenizer.chat_template = "{{ 'of the tokenizer' }}"
    visualizer = EncodingVisualizer(processor)
    processor.chat_template = "Heard: {{ messages[0].content[0].text }}"
    chat = [{"role": "user", "content": [{"type": "text", "text": "tide"}]}]
    assert visualizer.align(chat).text == processor.apply_chat_template(chat) == "Heard: tide"
