"""Tell the user, after a pull, what has arrived from other machines. Each piece of news is told once."""

from collections.abc import Container

from hyphae.machine.fruits import FruitInfo
from hyphae.records.capsule import Version
from hyphae.store.seen import Saw
from hyphae.store.store import PREFIX, Store
from hyphae.text.lines import counted, first_lines, one_line, some_of
from hyphae.text.times import age, now
from hyphae.threads.listing import thread_mark
from hyphae.travel.waiting.branches import ARRIVE, GERMINATE, Waiting, fruit_mark, work_mark
from hyphae.travel.waiting.known import mark_known, store_versions, watch
from hyphae.travel.waiting.overview import Overview, is_announced

MOST_LINES = 5
INDENT = "   "


def announce(store: Store, *, only_news: bool = True) -> str:
    """What is waiting, and what to type. With `only_news`, just the part that has not been announced before."""
    versions = store_versions(store)  # first, so that what arrives meanwhile stays news
    overview = Overview(store)
    announced = store.seen.marks(Saw.ANNOUNCED)
    fruits = map(fruit_mark, overview.fruits.from_own_machines())
    # A fruit does not wait for anything, so the user's own is never told twice.
    news = _News(overview, announced if only_news else [mark for mark in fruits if mark in announced])
    lines = [*news.waiting_lines(), *news.shipped_lines()]
    store.seen.add(Saw.ANNOUNCED, news.marks)
    store.seen.remove(Saw.ANNOUNCED, news.used_up)
    mark_known(store, [*versions, *watch(store, overview.refs_to_watch())])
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


# Waiting work in words, for the pull's announcement, session start, `status` and the menu.


TASK_LENGTH = 70
MOST_WARNINGS = 3


def headline(count: int) -> str:
    """Other tools match this line, so it never changes."""
    return f"{PREFIX} {count} thread(s) from another machine ready to germinate"


def work_headline(items: list[Waiting]) -> str:
    """For work that has no thread."""
    return f"{PREFIX} Work from another machine is waiting on {counted(len(items), 'branch', 'branches')}"


def thread_line(store: Store, version: Version, item: Waiting | None = None) -> str:
    """`item` adds the branch, when that is not the one checked out, and the code that comes with the thread."""
    facts = _origin(store, version.machine, version.author, version.written_at)
    if item:
        facts += [f"in {item.project}"] if item.project else []
        facts += [f"branch {item.branch}"] if item.branch and not (item.is_checked_out or item.project) else []
        facts += [_parcel(item)] if item.code else []
    return f"{one_line(version.name, 100)} ({_joined(facts)}): {one_line(version.task, TASK_LENGTH)}"


def branch_line(store: Store, item: Waiting) -> str:
    """For work that has no thread."""
    facts = _origin(store, item.machine, item.author, item.time)
    facts += [f"in {item.project}"] if item.project else []
    facts += [f"{len(item.new_commits)} pushed"] if len(item.new_commits) > 1 else []
    facts += [_parcel(item)] if item.code else []
    facts += ["draft"] if item.draft else []
    place = f"branch {one_line(item.branch, 100)}" if item.branch else "detached HEAD"
    return f"{place} ({_joined(facts)})" + (f": {one_line(item.summary, TASK_LENGTH)}" if item.summary else "")


def item_lines(store: Store, item: Waiting, most: int) -> list[str]:
    return [thread_line(store, version, item) for version in item.threads[:most]] or [branch_line(store, item)]


def fruit_origin(store: Store, fruit: FruitInfo) -> str:
    """Such as "desk (2h ago)"."""
    sender, *when = _origin(store, fruit.machine, fruit.author, fruit.time)
    return f"{sender} ({when[0]})" if when else sender


def commits_and_files(commits: int, files: int) -> str:
    """Such as "2 commits and 1 file"; empty for none of either."""
    return " and ".join(counted(count, noun) for count, noun in ((commits, "commit"), (files, "file")) if count)


def _origin(store: Store, machine: str, author: str, time: int) -> list[str]:
    sender = f"{author} on {machine}" if store.identity.is_other_author(author) else machine
    return [one_line(fact, 70) for fact in (sender, age(time, now())) if fact] or [""]


def _parcel(item: Waiting) -> str:
    return f"{commits_and_files(item.unpushed, item.uncommitted) or 'code'} in a parcel"


def _joined(facts: list[str]) -> str:
    return ", ".join(one_line(fact, 110) for fact in facts if fact)
