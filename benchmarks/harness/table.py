"""Results, printed as Markdown."""

from dataclasses import dataclass
from statistics import median

Figures = dict[str, float]


@dataclass
class Table:
    """Each contender's runs. The first figure is the headline, and the first contender is ours."""

    title: str
    runs: dict[str, list[Figures]]

    def median(self, contender: str, figure: str) -> float:
        return median(run[figure] for run in self.runs[contender])

    def __str__(self) -> str:
        if not self.runs:
            return f"{self.title}: no contender was selected"
        headline, *others = dict.fromkeys(figure for runs in self.runs.values() for figure in runs[0])
        first = self.median(next(iter(self.runs)), headline)
        rows = [["", headline, "range", "first row / this", *others]]
        for name, runs in self.runs.items():
            values = [run[headline] for run in runs]
            middle = median(values)
            rows.append(
                [
                    name,
                    _number(middle),
                    f"{_number(min(values))} to {_number(max(values))}",
                    f"{first / middle:.2f}x" if middle else "",
                    *(_number(self.median(name, figure)) if figure in runs[0] else "" for figure in others),
                ]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        return "\n".join([self.title, "", *lines])


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"
