"""Lists, commands and budgets, as every message words them."""

import subprocess

from hyphae.text.lines import command, first_lines, fit, fits_several, lines_within, size_of, some_of


def test_what_is_left_out_is_counted():
    assert some_of(list("abc"), 3) == "a, b, c"
    assert some_of(["a\nb", "c", "d"], 2, total=40) == "a b, c and 38 more"
    assert first_lines(["a", "b", "c"], 2, indent=" ", hint="see all") == [" a", " b", " … and 1 more (see all)"]
    error = fits_several("t", "threads", [f"t{number}" for number in range(12)])
    assert error.message.endswith("t9 and 2 more.") and len(error.details["candidates"]) == 10


def test_a_name_reaches_the_command_as_one_word_and_never_as_an_option():
    names = ["-v2", "two words", "it's", "$(touch x)", "", "=x", "名", "a;b"]
    script = command("printf '%s\\n'", *names)
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.split("\n")[:-1] == ["--", *names]
    assert command("git -C", "~/my notes") == "git -C ~/'my notes'"


def test_every_room_gets_as_many_whole_lines_as_fit():
    lines = [f"line {number}" * (number + 3) for number in range(6)]
    for room in range(15, size_of(lines) + 1):
        kept = lines_within(lines, room)
        shown = sum(line in lines for line in kept)
        assert size_of(kept) <= room and kept[:shown] == lines[:shown]
        assert shown == len(lines) or size_of(first_lines(lines, shown + 1)) > room


def test_the_least_useful_part_is_cut_first():
    assert fit(["first", "second", "third"], lambda parts: len("".join(parts)) <= 9) == ["first", "sec…", ""]
