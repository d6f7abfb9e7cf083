"""`python -m benchmarks [NAME...]`"""

import argparse
import importlib
import json
import pkgutil
import sys
from dataclasses import asdict
from pathlib import Path

import benchmarks
from benchmarks.harness.bench import InvalidRun, Options, open_bench
from config.embedded.process import ServerError

NAMES = [
    module.name
    for module in pkgutil.iter_modules(benchmarks.__path__)
    if not module.ispkg and module.name != "__main__"
]

DEFAULT = ["send", "intake"]  # the others take from one to twenty-five minutes each


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)} (default: {' '.join(DEFAULT)})"
    )
    parser.add_argument(
        "--size", type=positive, help="items in a run, instead of each benchmark's own number"
    )
    parser.add_argument("--rounds", type=positive, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only contenders whose name contains this")
    parser.add_argument("--latency", type=int, metavar="MS", help="only this provider latency")
    parser.add_argument("--sweep", action="store_true", help="try a grid of settings for the rivals")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every run's figures there")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {min(unknown)!r}; there are: {', '.join(NAMES)}")
    return arguments


def main() -> None:
    arguments = vars(parse_arguments())
    names, json_file = arguments.pop("names") or DEFAULT, arguments.pop("json")
    with open_bench(Options(**arguments)) as bench:
        report = {"machine": bench.describe_machine(), "tables": []}
        print(report["machine"])
        for name in names:
            for table in importlib.import_module(f"benchmarks.{name}").run(bench):
                print(f"\n{table}\n", flush=True)
                report["tables"].append({"benchmark": name, **asdict(table)})
                if json_file:
                    json_file.write_text(json.dumps(report, indent=2))


if __name__ == "__main__":
    try:
        main()
    except (InvalidRun, ServerError) as error:
        sys.exit(str(error))
