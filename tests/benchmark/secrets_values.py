"""Fills the templates of the secret check's sets with made-up values, so that no file here holds a key."""

import random
import re
import string
import uuid

LETTERS_AND_DIGITS = string.ascii_letters + string.digits
# In a template, {a32} stands for 32 characters of the alphabet `a`, and « » enclose the secret.
ALPHABETS = {
    "a": LETTERS_AND_DIGITS,
    "b": LETTERS_AND_DIGITS + "+/",
    "u": LETTERS_AND_DIGITS + "-_",
    "c": string.ascii_letters,
    "d": string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "B": string.ascii_uppercase + "234567",
    "s": LETTERS_AND_DIGITS + "!@#$%^&*-_=+",
}
WORDS = ("harbor", "maple", "falcon", "winter", "copper", "meadow", "rocket", "tiger", "lantern", "orchid")
GAP = re.compile(r"\{([A-Za-z])(\d+)\}|\{(uuid|human)\}")
TELLTALE_LENGTH = 8


class Sample:
    def __init__(self, template, seed):
        self._random = random.Random(f"{seed} {template}")
        marked = GAP.sub(self._fill, template.replace("⏎", "\n"))
        self.secret = marked.partition("«")[2].partition("»")[0]
        self.text = marked.replace("«", "").replace("»", "")

    def shows_in(self, redacted):
        """Whether any eight characters in a row of the secret are left, or all of a shorter one."""
        rest = self.text.replace(self.secret, "")
        starts = range(max(1, len(self.secret) - TELLTALE_LENGTH + 1))
        pieces = (self.secret[start : start + TELLTALE_LENGTH] for start in starts)
        return any(piece in redacted and piece not in rest for piece in pieces)

    def _fill(self, gap):
        chance = self._random
        if gap[3] == "uuid":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        if gap[3] == "human":
            word = chance.choice((str.title, str))(chance.choice(WORDS)) + chance.choice(("", *WORDS)).title()
            return f"{word}{chance.randint(10, 2030)}{chance.choice(('', '!', '#', '$'))}"
        return "".join(chance.choices(ALPHABETS[gap[1]], k=int(gap[2])))


def lines(text):
    return [line for line in text.split("\n") if line]


def tokens(table):
    """Each token in a sentence that does not say what it is. A row is a provider and its formats."""
    return [f"Use «{form}» for the nightly job." for row in lines(table) for form in row.partition(": ")[2].split()]
