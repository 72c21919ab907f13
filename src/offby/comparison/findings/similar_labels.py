"""Segments whose labels differ only in case or punctuation."""

from collections.abc import Iterator

from offby.comparison.findings.facts import Facts
from offby.finding import Finding
from offby.keys.look_alikes import similar_segments


def find(facts: Facts) -> Iterator[Finding]:
    if facts.segments and facts.segments.labels is not None:
        yield from similar_segments(facts.segments.labels)
