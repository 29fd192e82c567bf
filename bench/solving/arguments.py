"""The arguments by which both benchmarks draw their systems."""

import argparse
import secrets

from .systems import NAMES


def parsed(parser: argparse.ArgumentParser, default_unknowns: str) -> argparse.Namespace:
    """Adds them to a benchmark's own. `default_unknowns` is only for the help."""
    parser.add_argument("systems", nargs="*", default=NAMES, help=" ".join(NAMES))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument(
        "--unknowns", type=float, nargs=2, metavar=("LEAST", "MOST"), help=default_unknowns
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.systems) - set(NAMES):
        parser.error(f"there is no system {min(unknown)!r}")
    return arguments
