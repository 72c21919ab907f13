import pytest

from offby.files.text import lines


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred kilobytes stream like a huge one."""
    monkeypatch.setattr(lines, "HEAD_BYTES", 5_000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 20_000)
