"""What every result object can do, given its layout and its data."""

from abc import ABC, abstractmethod
from typing import Any

from offby.render import data, html, markdown, terminal
from offby.render.document import Document, Paragraph


class Result(ABC):
    """Prints well in a terminal and a notebook. A dataclass subclass needs `repr=False`."""

    @property
    def summary(self) -> str:
        """The answer, in one to three plain sentences."""
        blocks = self.document()
        return next(b.text for b in blocks if isinstance(b, Paragraph) and b.tone == "lead")

    @abstractmethod
    def document(self) -> Document:
        """The result laid out as headings, paragraphs and tables."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, at full precision."""

    def to_json(self) -> str:
        """`to_dict()` as strict JSON."""
        return data.to_json(self.to_dict())

    def to_markdown(self) -> str:
        """The printed result as GitHub-flavoured Markdown."""
        return markdown.render(self.document())

    def __repr__(self) -> str:
        return terminal.render(self.document())

    def _repr_html_(self) -> str:
        return html.render(self.document())
