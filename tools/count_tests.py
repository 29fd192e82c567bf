"""Totals the cases in Meson's test logs. A test that prints no count of its own is one case."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

OUTCOMES = ("passed", "failed", "skipped")


def cases_of(result: str, output: str) -> Counter[str]:
    summaries = re.findall(r"^(\d+) passed, (\d+) failed, (\d+) skipped$", output, re.MULTILINE)
    outcome = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not summaries:
        return Counter([outcome])
    counts = Counter(dict(zip(OUTCOMES, map(int, summaries[-1]), strict=True)))
    if outcome == "failed":  # It may have crashed after printing its count.
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main(logs: list[str]) -> None:
    total: Counter[str] = Counter()
    for log in map(Path, logs):
        if not log.exists():
            total["failed"] += 1
            continue
        for line in log.read_text("utf-8").splitlines():
            test = json.loads(line)
            total += cases_of(test["result"], test.get("stdout") or "")
    print(", ".join(f"{total[outcome]} {outcome}" for outcome in OUTCOMES))


if __name__ == "__main__":
    main(sys.argv[1:])
