"""Sizes far above real use, past which input is refused before it can exhaust memory."""

COLUMNS = 20_000
LINE_BYTES = 16 << 20
WORKBOOK_BYTES = 1 << 30  # unpacked
ARROW_STREAM_BYTES = 4 << 30  # a file in the streaming format, which is held whole
SHEET_CELLS = 30_000_000  # in the rectangle around a sheet's values, which is held whole
SPARSE_CELLS = 2_000_000  # a larger rectangle needs a value in every few cells
CELLS_PER_VALUE = 10


def unpacked_bytes(packed: int) -> int:
    """Real workbooks unpack to about 10 times their size."""
    return max(50 << 20, 100 * packed)
