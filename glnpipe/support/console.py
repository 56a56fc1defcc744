"""The terminal. Users' text is printed as it is, never as markup."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from glnpipe.support.text import count, duration

_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
out = Console(**_PLAIN, force_jupyter=False)
err = Console(**_PLAIN, force_jupyter=False, stderr=True)

Advance = Callable[[int], None]


@contextmanager
def progress(title: str, total: int, unit: str = "sample") -> Iterator[Advance]:
    """Yield the function that counts work as done. Terminals and notebooks get a bar, and logs a line now and then."""
    if _is_notebook():
        yield _counter(title, total, _notebook_bar(total), seconds=0.2)
    elif out.is_terminal:
        label = TextColumn("{task.description}", markup=False)
        columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
        with Progress(*columns, console=out, transient=True, speed_estimate_period=3600) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps: bar.advance(task, steps)
    else:
        err.print(f"{title} ({count(total, unit)})")
        yield _counter(title, total, lambda _, text: err.print(text), seconds=10)


def _counter(title: str, total: int, show: Callable[[int, str], None], seconds: float) -> Advance:
    """Calls `show` with the work done and the time left, at most once in so many `seconds`, and when all is done."""
    started = shown = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, shown
        done += steps
        now = time.monotonic()
        if done >= total and now > started + seconds:
            show(done, f"{title}: done in {duration(now - started)}")
        elif done and now > shown + seconds:
            show(done, f"{title}: {done:,} of {total:,}, about {duration((now - started) * (total / done - 1))} left")
            shown = now

    return advance


def _is_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _notebook_bar(total: int) -> Callable[[int, str], None]:
    from IPython.display import HTML, display

    place = display(HTML(""), display_id=True)
    return lambda done, text: place.update(
        HTML(f'<progress value="{done}" max="{total}"></progress> {html.escape(text)}')
    )
