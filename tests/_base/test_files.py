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


def test_a_programs_own_handling_of_sigterm_is_kept(tmp_path):
    received = []
    before = signal.signal(signal.SIGTERM, lambda *_: received.append(True))
    try:
        with atomic_writer(tmp_path / "out") as stream:
            signal.raise_signal(signal.SIGTERM)
            stream.write(b"whole")
        assert (received, (tmp_path / "out").read_bytes()) == ([True], b"whole")
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        write_text(tmp_path / "out", "again")
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, before)


def test_any_thread_can_write(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_text, tmp_path / "out", "a").result()
    assert (tmp_path / "out").read_text() == "a"


def test_a_name_that_is_not_utf8():
    assert printable_path(os.fsdecode(b"caf\xe9 \xd7\xa9.txt")) == "caf\\xe9 ש.txt"
