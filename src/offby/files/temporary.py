"""A temporary file that can be reopened by path, and that does not outlive a killed process.

No signal handler is installed: handlers belong to the caller, and SIGKILL runs none.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

DISK_SPACE_ADVICE = "Set TMPDIR to a directory with enough free space."
_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


@contextmanager
def create_temporary_file() -> Iterator[tuple[IO[bytes], Path]]:
    """Yield an empty file that is open for writing, and a path from which it can be read."""
    with ExitStack() as stack:
        if _DESCRIPTOR_DIRECTORY.is_dir():
            # The file has no directory entry, so the kernel frees it with its last descriptor.
            file = stack.enter_context(tempfile.TemporaryFile())
            yield file, _DESCRIPTOR_DIRECTORY / str(file.fileno())
            return
        descriptor, name = tempfile.mkstemp(prefix="offby-")
        stack.callback(Path(name).unlink, missing_ok=True)
        file = stack.enter_context(os.fdopen(descriptor, "w+b"))
        if os.name == "posix":
            # The child's standard input ends when this process does.
            command = ["/bin/sh", "-c", 'read -r line; rm -f -- "$0"', name]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            stack.callback(child.communicate, b"\n")
        yield file, Path(name)
