"""Tell the user, after a pull, what has arrived from other machines. Each piece of news is told once."""

from __future__ import annotations

from collections.abc import Container

from hyphae.machine.fruit_info import FruitInfo
from hyphae.store.report import PREFIX
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.text.lines import first_lines, one_line, some_of
from hyphae.threads.listing import thread_mark
from hyphae.travel.waiting import seen
from hyphae.travel.waiting.overview import Overview, is_announced
from hyphae.travel.waiting.wording import MOST_WARNINGS, branch_line, fruit_origin, headline, thread_line, work_headline
from hyphae.travel.waiting.work import ARRIVE, GERMINATE, Waiting, fruit_mark, work_mark

MOST_LINES = 5
INDENT = "   "


def announce(store: Store, *, only_news: bool = True) -> str:
    """What is waiting, and what to type. With `only_news`, just the part that has not been announced before."""
    versions = seen.store_versions(store)  # first, so that what arrives meanwhile stays news
    overview = Overview(store)
    announced = store.seen.marks(Saw.ANNOUNCED)
    fruits = map(fruit_mark, overview.fruits.from_own_machines())
    # A fruit does not wait for anything, so the user's own is never told twice.
    news = _News(overview, announced if only_news else [mark for mark in fruits if mark in announced])
    lines = [*news.waiting_lines(), *news.shipped_lines()]
    store.seen.add(Saw.ANNOUNCED, news.marks)
    store.seen.remove(Saw.ANNOUNCED, news.used_up)
    seen.mark_known(store, [*versions, *seen.watch(store, overview.refs_to_watch())])
    return "\n".join(lines)


def use_up_own_news(store: Store) -> None:
    """After `arrive`, which names what else waits: the user's own work and fruits are no news any more."""
    overview = Overview(store)
    own = [item for item in overview.waiting if item.own and item.in_this_project]
    marks = [mark for item in own for mark in (*item.marks, item.commits_mark, *map(thread_mark, item.threads)) if mark]
    fruits = overview.fruits.from_own_machines()
    store.seen.add(Saw.ANNOUNCED, [*marks, *map(fruit_mark, fruits)])
    store.seen.add(Saw.TOLD_TO_AGENT, list(map(fruit_mark, fruits)))


class _News:
    def __init__(self, overview: Overview, told: Container[str]) -> None:
        self.overview, self.store, self._told = overview, overview.store, told
        self.marks: list[str] = []  # of all that could be told, new or not
        self.used_up: list[str] = []
        self.waiting = [item for item in overview.waiting if is_announced(self.store, item.author)]

    def waiting_lines(self) -> list[str]:
        threads, branches, items = self._new_work()
        fruits = [
            fruit
            for fruit in self.overview.fruits.from_elsewhere()
            if is_announced(self.store, fruit.author) and self._is_new([fruit_mark(fruit)])
        ]
        if threads:
            pending = sum(len(item.threads) for item in self.waiting)
            lines = [headline(pending), *first_lines(threads, MOST_LINES, total=pending, indent=INDENT)]
        elif branches:
            lines = [work_headline(items)]
        elif leaving := next((fruit for fruit in fruits if self._warnings([fruit])), None):
            lines = [f"{PREFIX} Work was left behind on {fruit_origin(self.store, leaving)}"]
            return [*lines, *self._warnings(fruits), f"{INDENT}Run: git hyphae status"]
        else:
            return []
        lines += first_lines(branches, MOST_LINES, indent=INDENT)
        return [*lines, *self._warnings(fruits), f"{INDENT}Run: {self._command(items)}"]

    def shipped_lines(self) -> list[str]:
        names = [
            version.name
            for version in self.overview.shipped
            if is_announced(self.store, version.author)
            and self._is_new([f"shipped {version.key} {version.created_at}"])
        ]
        return [f"{PREFIX} Shipped: {some_of(names, 3)}. To close: git hyphae close --shipped"] if names else []

    def _new_work(self) -> tuple[list[str], list[str], list[Waiting]]:
        """Lines for the new threads, lines for the other branches with news, and the work that they tell of."""
        threads, branches, items = [], [], []
        for item in self.waiting:
            new_threads = [version for version in item.threads if self._is_new([thread_mark(version)])]
            has_other_news = any([self._is_new(item.marks), self._has_new_commits(item)]) and item.calls_for_arrive
            if new_threads:
                threads += [thread_line(self.store, version, item) for version in new_threads]
            elif has_other_news:
                branches.append(branch_line(self.store, item))
            if new_threads or has_other_news:
                items.append(item)
        return threads, branches, items

    def _has_new_commits(self, item: Waiting) -> bool:
        """A branch that was announced before it was fetched is no news when its commits come."""
        commits, early = self.overview.branches.commits, work_mark("unfetched", item.branch)
        if not (commits and item.own and item.in_this_project):
            return False
        is_new = self._is_new([item.commits_mark] if item.commits_mark else [])
        if item.branch in commits.unfetched:
            self.marks.append(early)
            return is_new
        self.used_up.append(early)
        return is_new and early not in self._told

    def _warnings(self, fruits: list[FruitInfo]) -> list[str]:
        warnings = [warning for fruit in fruits for warning in self.overview.branches.only_on(fruit)]
        return [f"{INDENT}! {one_line(warning, 100)}" for warning in warnings[:MOST_WARNINGS]]

    def _command(self, items: list[Waiting]) -> str:
        if items and items[0].calls_for_arrive:
            is_the_only_one = sum(item.own and item.in_this_project for item in self.overview.waiting) == 1
            return ARRIVE if is_the_only_one else items[0].command
        has_one_thread = sum(len(item.threads) for item in self.waiting) == 1
        return items[0].command if items and has_one_thread else GERMINATE

    def _is_new(self, marks: list[str]) -> bool:
        self.marks += marks
        return any(mark not in self._told for mark in marks)
