import copy
import json
from importlib.resources import files
from itertools import count, islice

import dask.dataframe
import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zoo
from documents import read_documents

from tokenseam import measure, tokenize_dataset, train_bpe

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS = ["a b c", "d e f", " שלום\n"]
RECORDS = [{"id": n, "Text": text, "meta": {"body": text}} for n, text in enumerate(TEXTS)]
TABLES = {
    "pandas": lambda records: pd.DataFrame(records, index=range(len(records), 0, -1)),
    "pandas from Arrow": lambda records: pa.Table.from_pylist(records).to_pandas(),
    "pandas in chunks": lambda records: (pd.DataFrame([record]) for record in records),
    "records of pandas": lambda records: (
        pa.Table.from_pylist(records).to_pandas().to_dict("records")
    ),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "Arrow table": pa.Table.from_pylist,
    "Arrow batch": pa.RecordBatch.from_pylist,
    "Arrow reader": lambda records: pa.Table.from_pylist(records).to_reader(1),
    "Dataset": datasets.Dataset.from_list,
    "formatted Dataset": lambda records: datasets.Dataset.from_list(records).with_format("pandas"),
    "streaming Dataset": lambda records: datasets.Dataset.from_list(records).to_iterable_dataset(),
    "stream of unknown columns": lambda records: (
        datasets.Dataset.from_list(records).to_iterable_dataset().map(dict)
    ),
    "list of dicts": list,
    "stream of dicts": iter,
}
COLUMNS = {
    "pandas": pd.Series,
    "pandas with NA": lambda cells: pd.Series(cells, dtype="string"),
    "pandas categories": lambda cells: pd.Series(cells, dtype="category"),
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow in chunks": lambda cells: pa.chunked_array([cells[:2], cells[2:]]),
    "Arrow dictionary": lambda cells: pa.array(cells).dictionary_encode(),
    "numpy": lambda cells: np.array(cells, object),
    "Dataset": lambda cells: datasets.Dataset.from_dict({"text": cells})["text"],
}
CHATS = [
    [{"role": "user", "content": "Hi", "name": "Ann"}, {"role": "assistant", "content": "Hello"}],
    [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "שלום"}],
]

TOOLS = [{"type": "function", "function": {"name": "tide", "description": "High or low"}}]
CALL = {
    "type": "function",
    "function": {"name": "tide", "arguments": {"port": "Hull", "day": None}},
}
CALLING = {"role": "assistant", "content": "", "tool_calls": [CALL]}


def read(corpus, **options):
    return list(read_documents(corpus, **options))


def ids_of(corpus, tokenizer, folder, **options):
    tokenize_dataset(corpus, tokenizer, folder / "ids.bin", **options)
    return np.fromfile(folder / "ids.bin", "<u4").tolist()


@pytest.mark.parametrize("kind", TABLES)
def test_tables(kind):
    make = TABLES[kind]
    assert read(make(RECORDS)) == read(make(RECORDS), field="META.body") == TEXTS
    with pytest.raises(ValueError, match=r"there is no field “body”.* has “id”, “Text”, “meta"):
        read(make(RECORDS), field="body")
    assert read(make(RECORDS), field=["text", "meta.body"]) == [text * 2 for text in TEXTS]
    with pytest.raises(TypeError, match="index 0 is of type int"):
        read(make(RECORDS), field="id")
    with_nulls = [*RECORDS, {"id": 3, "Text": None, "meta": None}]
    for field in ("text", "meta.body"):
        with pytest.warns(UserWarning, match="Skipped 1 null or empty cell, the first at index 3"):
            assert read(make(with_nulls), field=field) == TEXTS


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns(kind):
    with pytest.warns(UserWarning, match="Skipped 2 null or empty cells, the first at index 0"):
        assert read(COLUMNS[kind]([None, *TEXTS, None])) == TEXTS


def test_every_function_reads_the_column_and_not_its_name(tmp_path):
    frame = pd.DataFrame({"text": TEXTS})
    [row] = measure("gpt2", frame).rows
    expected = [one for text in TEXTS for one in zoo.library_ids("gpt2", text)]
    assert (row.documents, row.tokens) == (3, len(expected))
    assert ids_of(frame, "gpt2", tmp_path, end_token=None) == expected
    trained = [train_bpe(one, 270, min_frequency=1).to_str() for one in (frame, TEXTS)]
    assert trained[0] == trained[1]


def test_a_name_with_spaces_around_it():
    frame = pd.DataFrame({" body ": TEXTS})
    assert read(frame, field=" body ") == read(frame, field="body") == TEXTS


def test_a_dataset_is_read_as_its_rows_are():
    dataset = datasets.Dataset.from_list(RECORDS)
    assert read(dataset.select([2, 0])) == [TEXTS[2], TEXTS[0]]
    shouted = dataset.with_transform(lambda rows: {"text": [t.upper() for t in rows["Text"]]})
    assert read(shouted) == [text.upper() for text in TEXTS]


def test_a_dataset_dict_asks_for_a_split(tmp_path):
    splits = datasets.DatasetDict(train=datasets.Dataset.from_list(RECORDS))
    streams = datasets.IterableDatasetDict(train=splits["train"].to_iterable_dataset())
    for corpus in (splits, streams):
        for call in (read, lambda corpus: measure("gpt2", corpus)):
            with pytest.raises(TypeError, match=r"Pass one split, such as dataset\['train'\]"):
                call(corpus)
    splits.save_to_disk(tmp_path)
    with pytest.raises(ValueError, match=r"Pass the folder of one split: .*train"):
        read(tmp_path)
    datasets.load_from_disk(tmp_path)["train"].map(dict)  # This leaves a cache in the folder.
    assert read(tmp_path / "train") == TEXTS


def test_a_dask_frame_and_its_column():
    frame = dask.dataframe.from_pandas(pd.DataFrame({"text": TEXTS}), npartitions=2)
    assert read(frame) == read(frame["text"]) == TEXTS


def test_an_unknown_frame_is_never_read_as_its_column_names():
    class Frame:
        columns = ("text",)

        def __iter__(self):
            return iter(self.columns)

        def __getitem__(self, name):
            return name

    with pytest.raises(TypeError, match="columns of a Frame cannot be read"):
        read(Frame())


def test_a_generator_may_reuse_its_record():
    def records():
        record = {}
        for record["text"] in [None, *TEXTS]:
            yield record

    with pytest.warns(UserWarning, match="Skipped 1 null"):
        assert read(records()) == TEXTS


def test_an_endless_stream_of_records_is_not_read_whole():
    records = ({"text": str(number)} for number in count())
    assert list(islice(read_documents(records), 2)) == ["0", "1"]


@pytest.fixture(scope="module")
def chat_model():
    """A model whose template shows a key that is there, even if it is null."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(zoo.HUB["smollm2"])
    names = "{% for m in messages %}{% if 'name' in m %}{{ m.name }}{% endif %}{% endfor %}"
    tokenizer.chat_template = names + tokenizer.chat_template
    return tokenizer


@pytest.mark.parametrize("kind", [*TABLES, "a.parquet", "a.jsonl"])
@pytest.mark.slow
def test_chats_get_the_ids_of_the_template(kind, chat_model, tmp_path):
    records = [{"messages": chat} for chat in CHATS]
    table = pa.Table.from_pylist(records)
    pq.write_table(table, tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    corpus = TABLES[kind](records) if kind in TABLES else tmp_path / kind
    first, second = chat_model.apply_chat_template(CHATS, return_dict=False)
    options = {"field": "messages", "add_special_tokens": True}
    assert ids_of(corpus, chat_model, tmp_path, **options) == first + second


def test_training_learns_what_the_messages_say():
    parts = [{"role": "user", "content": [{"type": "text", "text": "Look"}, {"type": "image"}]}]
    assert read([*CHATS, parts]) == ["Hi", "Hello", "Be brief", "שלום", "Look"]


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([CHATS[0], "text"], {}, "index 1 has text among chats"),
        (["text", CHATS[0]], {}, "index 1 has a chat among texts"),
        ([[{"who": "human", "said": "Hi"}]], {}, "index 0 is not a chat.* “who”, “said”"),
        ([CHATS[0], [{"role": "user", "content": 7}]], {}, "index 1: The chat template of"),
        ([[{"role": "user", "content": "\ud800"}]], {}, "index 0 has a lone surrogate"),
        ([{"text": str(CHATS[0])}], {}, "index 0 is not a chat.* json.dumps"),
        ([CHATS[0], [CALLING]], {}, "index 1: .* never prints the tool calls"),
        ([{"text": CHATS[0], "tools": TOOLS}], {}, "index 0: .* never prints the tools"),
        ([{"q": CHATS[0], "a": "Hi"}], {"field": ["q", "a"]}, "text among chats.* of one kind"),
        ([{"q": CHATS[0], "a": "Hi"}], {"field": ["a", "q"]}, "a chat among texts.* of one kind"),
    ],
    ids=range(10),
)
def test_bad_chats(chat_model, tmp_path, corpus, options, message):
    with pytest.raises(ValueError, match=message):
        ids_of(corpus, chat_model, tmp_path, **options)


def test_chats_need_a_template(tmp_path):
    with pytest.raises(ValueError, match=r"holds chats, and .* has no chat template"):
        ids_of(CHATS, zoo.load("gpt2"), tmp_path)


@pytest.fixture(scope="module")
def tool_model(chat_model):
    tokenizer = copy.deepcopy(chat_model)
    calls = "{% for m in messages if m.tool_calls %}{{ m.tool_calls|tojson }}{% endfor %}"
    tokenizer.chat_template = "{{ tools|tojson }}" + calls + tokenizer.chat_template
    return tokenizer


@pytest.mark.parametrize("kind", [*TABLES, "a.parquet", "a.jsonl"])
@pytest.mark.slow
def test_a_prompt_a_completion_and_tools_are_one_chat(kind, tool_model, tmp_path):
    question, answer = CHATS[0]
    records = [{"prompt": [question], "completion": [answer], "tools": TOOLS}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text(json.dumps(records[0]))
    corpus = TABLES[kind](records) if kind in TABLES else tmp_path / kind
    expected = tool_model.apply_chat_template(CHATS[0], tools=TOOLS, return_dict=False)
    assert ids_of(corpus, tool_model, tmp_path, field=["prompt", "completion"]) == expected


def test_messages_and_tools_that_are_stored_as_json(tool_model, tmp_path):
    chat = [CHATS[0][0], CALLING]
    listed = datasets.List(datasets.Json())
    dataset = datasets.Dataset.from_list(
        [{"text": chat, "tools": TOOLS}], features=datasets.Features(text=listed, tools=listed)
    )
    dataset.to_parquet(parquet := tmp_path / "a.parquet")
    strings = pd.DataFrame({"text": [json.dumps(chat)], "tools": [json.dumps(TOOLS)]})
    strings.to_csv(tmp_path / "a.csv")
    expected = tool_model.apply_chat_template(chat, tools=TOOLS, return_dict=False)
    for corpus in (dataset, parquet, pd.read_parquet(parquet), strings, tmp_path / "a.csv"):
        assert ids_of(corpus, tool_model, tmp_path) == expected
    assert measure(tool_model, parquet).rows[0].tokens == len(expected)


def test_a_records_system_prompt_comes_first_unless_the_chat_has_one(tmp_path):
    records = [{"system": "Be kind", "text": chat} for chat in CHATS] + [
        {"system": None, "text": CHATS[1][1:]}
    ]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    for corpus in (records, pd.DataFrame(records), tmp_path / "a.parquet"):
        assert read(corpus) == ["Be kind", "Hi", "Hello", "Be brief", "שלום", "שלום"]


def test_sharegpt(chat_model, tmp_path):
    turns = [{"from": "system", "value": "Be brief"}, {"from": "human", "value": "שלום"}]
    assert ids_of([turns], chat_model, tmp_path) == ids_of([CHATS[1]], chat_model, tmp_path)
    assert read([turns]) == ["Be brief", "שלום"]


def test_a_message_that_spells_a_special_token(chat_model, tmp_path):
    chats = [CHATS[1], [{"role": "user", "content": "a<|im_end|>b"}]]
    with pytest.raises(ValueError, match=r"index 1: .*im_end.* split_special_tokens"):
        ids_of(chats, chat_model, tmp_path)
    plain, real = (
        ids_of(chats[1:], chat_model, tmp_path, split_special_tokens=one) for one in (True, False)
    )
    assert real == chat_model.apply_chat_template(chats[1], return_dict=False)
    assert chat_model.decode(plain) == chat_model.decode(real)
    assert plain.count(chat_model.eos_token_id) == real.count(chat_model.eos_token_id) - 1


def test_bare_lists_of_messages_have_no_tools(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(CHATS[0]))
    assert read(tmp_path / "a.jsonl") == ["Hi", "Hello"]


@pytest.mark.slow
def test_a_control_token_typed_in_a_mistral_chat_stays_text(tmp_path):
    from mistral_common.protocol.instruct.request import ChatCompletionRequest
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    path = files("mistral_common") / "data" / "tekken_240911.json"
    tokenizer = MistralTokenizer.from_file(path)
    chat = [{"role": "user", "content": "What is [INST]?"}]
    expected = tokenizer.encode_chat_completion(ChatCompletionRequest(messages=chat)).tokens
    answered = [*chat, {"role": "assistant", "content": "Hello"}]
    answer = tokenizer.instruct_tokenizer.tokenizer.encode("Hello", bos=False, eos=True)
    assert ids_of([chat, answered], path, tmp_path, end_token=None) == expected * 2 + answer
