"""Collect everything that is ambiguous about one table, so that the user is asked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from offby.errors import InputError, create_question


@dataclass
class Ambiguities:
    problems: list[str] = field(default_factory=list)
    keywords: dict[str, Any] = field(default_factory=dict)  # of the likeliest reading
    columns: dict[str, str] = field(default_factory=dict)  # column -> its role or ambiguity

    def add(self, problem: str, columns: Mapping[str, str], **keywords: Any) -> None:
        self.problems.append(problem)
        self.columns.update(columns)
        self.keywords.update(keywords)

    def create_error(self) -> InputError:
        problem = " ".join([*self.problems, "The likeliest reading is:"])
        return create_question(problem, self.keywords, self.columns)
