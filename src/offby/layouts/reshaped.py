"""The result of reshaping the input to one table, which `schema` then assigns roles to."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from offby.batch import ReadingNotes, Source
from offby.files.table import Table
from offby.inputs.request import Request


@dataclass(frozen=True)
class ReshapedTable:
    """One table, and what its layout determines about its columns."""

    table: Table
    request: Request  # the user's keywords, with the layout's defaults for those not given
    level_column: str | None = None  # each row of a long table is one quantile
    class_column: str | None = None  # or one class's probability
    id_columns: tuple[str, ...] = ()  # of a long table, unless the user names them
    allows_null_ids: bool = False
    ignored: dict[str, str] = field(default_factory=dict)  # column -> reason
    notes: tuple[str, ...] = ()

    def annotate_source(self, source: Source) -> Source:
        """Return `source` with the notes, and with the reasons for the ignored columns."""
        if not self.notes and not self.ignored:
            return source
        reasons = {
            column: reason
            for column, reason in self.ignored.items()
            if column in source.roles.ignored or column not in self.table.columns
        }
        roles = replace(source.roles, ignored=source.roles.ignored | reasons)

        def get_notes() -> ReadingNotes:
            sentences, skipped = source.notes()
            return ReadingNotes([*self.notes, *sentences], skipped)

        return replace(source, roles=roles, notes=get_notes)
