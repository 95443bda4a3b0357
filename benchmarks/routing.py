"""Scores the router on a JSON Lines file of {"text", "task_class"}. It needs no database."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from ledger.records.routes import TaskClass
from ledger.route.classifier import classify


def read(file):
    for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
        if line.strip():
            try:
                item = json.loads(line)
                yield item["text"] + "", TaskClass(item["task_class"])
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"line {number}: expected a text, and one of the five classes") from None


def share(part, whole):
    return f"{part}/{whole} = {part / whole:.1%}" if whole else "0/0"


def report(name, positive, confusion):
    hits = sum(n for (label, routed), n in confusion.items() if label in positive and routed in positive)
    labelled = sum(n for (label, _), n in confusion.items() if label in positive)
    chosen = sum(n for (_, routed), n in confusion.items() if routed in positive)
    print(f"{name}: recall {share(hits, labelled)}, precision {share(hits, chosen)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--show-misses", action="store_true", help="print the texts that were routed otherwise")
    arguments = parser.parse_args()
    try:
        items = list(read(arguments.file))
    except (OSError, ValueError) as error:
        print(f"error: {arguments.file}: {error}", file=sys.stderr)
        sys.exit(2)

    confusion = Counter()
    for text, label in items:
        decision = classify(text)
        confusion[label, decision.task_class] += 1
        if arguments.show_misses and decision.task_class != label:
            print(f"{label} as {decision.task_class} ({' '.join(decision.reasons)}): {text!r}")
    report("FORMAL_EXACT or HYBRID", {TaskClass.FORMAL_EXACT, TaskClass.HYBRID}, confusion)
    report("FORMAL_EXACT alone", {TaskClass.FORMAL_EXACT}, confusion)
    print(f"All five classes: {share(sum(confusion[each, each] for each in TaskClass), len(items))}\n")
    print("label \\ routed".ljust(15) + "".join(f"{routed:>15}" for routed in TaskClass))
    for label in TaskClass:
        print(f"{label:<15}" + "".join(f"{confusion[label, routed]:>15}" for routed in TaskClass))


if __name__ == "__main__":
    main()
