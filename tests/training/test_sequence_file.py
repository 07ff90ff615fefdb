import json
import os
import pickle
from pathlib import Path

import pytest

from tokenseam import SequenceBPE

SAMPLE = Path(__file__).with_name("sequence_bpe_v1.json")


def test_the_stored_version_1_file_opens():
    model = SequenceBPE.load(SAMPLE)
    assert model.encode([60, 64, 67, -1, 60, 64, 72]) == [6, 0, 5, 4]
    assert model.decode([6, 0]) == [60, 64, 67, -1]


def test_pickles_of_the_first_release_load_and_pickle_again():
    stored = pickle.loads(SAMPLE.with_name("sequence_bpe_0.1.0.pickle").read_bytes())
    for notes, binary in (stored, pickle.loads(pickle.dumps(stored))):
        assert notes.encode([60, 64, 67, 72]) == [5, 3]
        assert notes.decode([5]) == [60, 64, 67]
        assert binary.encode_batch([b"abc"]) == [[256, 99]]
        assert binary.decode([256, 99]) == b"abc"


def test_training_still_writes_the_stored_file(tmp_path):
    SequenceBPE.train([[60, 64, 67, -1, 60, 64, 67, 72]], 10).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").read_text() == SAMPLE.read_text()


def test_a_file_saved_again_by_an_editor_opens(tmp_path):
    text = json.dumps(json.loads(SAMPLE.read_text()), indent=2, sort_keys=True)
    (tmp_path / "model.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert SequenceBPE.load(tmp_path / "model.json").decode([6]) == [60, 64, 67]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a SequenceBPE file"),
        ({"version": 2}, "Upgrade tokenseam"),
        ({"version": None}, "no valid version"),
        ({"symbols": "notes"}, "neither"),
        ({"symbols": "bytes"}, "not the 256 bytes"),
        ({"alphabet": []}, "rising list"),
        ({"alphabet": [1, 1, 2, 3, 4]}, "rising list"),
        ({"alphabet": [1, 2.5, 3, 4, 5]}, "rising list"),
        ({"alphabet": [1, 2, 3, 4, 2**64]}, "more than 64 bits"),
        ({"merges": None}, "pairs of ids"),
        ({"merges": [[1, 2, 3]]}, "pairs of ids"),
        ({"merges": [[1, 5]]}, "does not exist yet"),
        ({"merges": [[-1, 0]]}, "does not exist yet"),
        ({"merges": [[1, 2], [1, 2]]}, "same token"),
        ({"merges": [[i, i] for i in range(4, 20)]}, "over 1,024 symbols"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        SequenceBPE.load(tmp_path / "model.json")


def test_a_file_cut_short_anywhere_is_refused(tmp_path):
    content = SAMPLE.read_bytes().strip()
    for length in range(len(content)):
        (tmp_path / "model.json").write_bytes(content[:length])
        with pytest.raises(ValueError, match="damaged"):
            SequenceBPE.load(tmp_path / "model.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        SequenceBPE.load(tmp_path / "absent.json")


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        SequenceBPE.load(SAMPLE).save(tmp_path / "model.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
