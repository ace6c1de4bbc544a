import argparse
import json
from pathlib import Path

from benchmarks.chart import bars
from benchmarks.report import Report
from benchmarks.suites import SUITES

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description="Run with nothing else on the machine, and compare only figures of one run.",
    epilog="suites:\n" + "\n".join(f"  {name:<14}{suite.__doc__}" for name, suite in SUITES.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("suites", nargs="*", default=["peers"], metavar="SUITE", help="default: peers")
parser.add_argument("--repeat", type=int, default=3, help="report the median of this many runs (default: 3)")
parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the `peers` suite here, as SVG")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - SUITES.keys():
    parser.error(f"no suite named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
report = Report(arguments.repeat)
for name in arguments.suites:
    print(f"\n{name}: {SUITES[name].__doc__}", flush=True)
    earlier = set(report.figures)
    SUITES[name](report)
    if arguments.json:
        arguments.json.write_text(json.dumps(report.figures, indent=1))
    if arguments.chart and name == "peers":
        arguments.chart.write_text(bars({k: v["per_s"] for k, v in report.figures.items() if k not in earlier}))
