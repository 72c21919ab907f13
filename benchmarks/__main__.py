"""Run the benchmarks: `python -m benchmarks [GROUP ...] [--match TEXT]`, on an idle machine."""

import argparse
import importlib

from benchmarks.harness import HEADER, Case, measure

GROUPS = (
    "spine",
    "metrics",
    "comparisons",
    "reasons",
    "labels",
    "classifiers",
    "forecasts",
    "files",
    "processes",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--match", default="", help="only cases whose name holds this")
    arguments = parser.parse_args()
    for group in arguments.groups or GROUPS:
        print(f"\n### {group}\n\n{HEADER}")
        for case in importlib.import_module(f"benchmarks.{group}").cases():
            if arguments.match in case.name:
                print((measure(case) if isinstance(case, Case) else case).line(), flush=True)


if __name__ == "__main__":
    main()
