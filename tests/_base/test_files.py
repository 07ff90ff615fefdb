import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tokenseam._base.files import atomic_writer, check_writable, printable_path, write_text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full")
def test_a_full_disk_is_named_with_a_remedy():
    with pytest.raises(OSError, match=r"^Cannot write /dev/full: No space .* Free some") as caught:
        write_text("/dev/full", "a")
    assert caught.value.errno == errno.ENOSPC


def test_an_error_of_reading_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic_writer(tmp_path / "out"):
        (tmp_path / "absent").read_text()
    assert "Cannot write" not in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("write", [check_writable, lambda path: write_text(path, "new")])
@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("kept", PermissionError, "write-protected.* chmod"),
        ("link", PermissionError, "write-protected"),
        ("absent/out", FileNotFoundError, "a folder that exists"),
        ("", IsADirectoryError, "it is a folder"),
        ("a" * 300, OSError, "a shorter name"),
    ],
    ids=range(5),
)
def test_what_cannot_be_written(tmp_path, write, name, error, message):
    (kept := tmp_path / "kept").write_text("old")
    kept.chmod(0o444)
    (tmp_path / "link").symlink_to(kept)
    with pytest.raises(error, match=f"Cannot write .*{message}"):
        write(tmp_path / name)
    assert kept.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "link"]


def test_writing_sets_no_signal_handler(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with atomic_writer(tmp_path / "out"):
        assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_draft_is_no_more_readable_than_the_file_that_it_replaces(tmp_path, mode):
    (tmp_path / "out").touch()
    (tmp_path / "out").chmod(mode)
    with atomic_writer(tmp_path / "out"):
        [draft] = tmp_path.glob(".*")
        assert draft.stat().st_mode & 0o777 & ~mode == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == mode


def test_any_thread_can_write(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_text, tmp_path / "out", "a").result()
    assert (tmp_path / "out").read_text() == "a"


def test_a_name_that_is_not_utf8():
    assert printable_path(os.fsdecode(b"caf\xe9 \xd7\xa9.txt")) == "caf\\xe9 ש.txt"
