"""A piped input is copied to a temporary file, which no signal leaves behind."""

import os
import signal
import subprocess
import sys
import time

import pytest

from offby.files import temporary

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

READ_STANDARD_INPUT = """
import pathlib, signal, sys, offby
from offby.files import temporary
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup passes on SIG_IGN
if sys.argv[1] == "named":
    temporary._DESCRIPTOR_DIRECTORY = pathlib.Path("absent")
offby.compare("-")
"""


def wait_until_empty(directory, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while any(directory.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("file_type", "signal_name"),
    [("default", "SIGTERM"), ("default", "SIGKILL"), ("named", "SIGHUP"), ("named", "SIGKILL")],
)
def test_signal_leaves_no_copy_of_the_input(tmp_path, file_type, signal_name):
    signal_number = getattr(signal, signal_name)
    command = [sys.executable, "-c", READ_STANDARD_INPUT, file_type]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, bufsize=0) as process:
        # This exceeds the pipe's capacity, so it returns only once the copy has started.
        process.stdin.write(b"actual,A\n" + b"1,2\n" * 600_000)
        process.send_signal(signal_number)
        assert process.wait() == -signal_number
    wait_until_empty(tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("has_descriptor_directory", [True, False])
def test_file_is_readable_by_path_until_closed(tmp_path, monkeypatch, has_descriptor_directory):
    if not has_descriptor_directory:
        monkeypatch.setattr(temporary, "_DESCRIPTOR_DIRECTORY", tmp_path / "absent")
    handler = signal.getsignal(signal.SIGTERM)
    with temporary.create_temporary_file() as (file, path):
        file.write(b"rows")
        file.flush()
        assert path.read_bytes() == b"rows"
        assert signal.getsignal(signal.SIGTERM) is handler
    assert not path.exists()
