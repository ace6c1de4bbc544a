"""Running measurements and printing their figures."""

import json
import statistics

from benchmarks.rig import installation


def fresh(measure, *arguments, on=(), **options):
    """`measure`, on a new installation each time."""

    def once():
        with installation(*on) as cluster:
            return measure(cluster, *arguments, **options)

    return once


class Report:
    def __init__(self, repeat):
        self.repeat = repeat
        self.figures = {}

    def ours(self, name, measure, *arguments, **options):
        return self.median(name, fresh(measure, *arguments, **options))

    def median(self, name, measure):
        return self.compare({name: measure})[name]

    def compare(self, measures):
        """They take turns, so that a machine whose speed drifts treats them alike."""
        rounds = [{name: measure() for name, measure in measures.items()} for _ in range(self.repeat)]
        return {name: self._summarise(name, [each[name] for each in rounds]) for name in measures}

    def _summarise(self, name, results):
        """The median of each figure; but the worst of those that say whether the work was done."""
        choose = {"twice": max, "ran": min}
        figures = {key: choose.get(key, statistics.median_low)(result[key] for result in results) for key in results[0]}
        figures.pop("due", None)
        return self.note(name, figures)

    def note(self, name, figures):
        self.figures[name] = figures
        print(f"{name:<46} {json.dumps(figures)}", flush=True)
        return figures

    def verdict(self, name, value, *, at_least=None, at_most=None):
        met = value >= at_least if at_most is None else value <= at_most
        goal = f"at least {at_least}" if at_most is None else f"at most {at_most}"
        print(f"  {'met ' if met else 'MISS'} {name}: {value:.2f} ({goal})", flush=True)
