"""Reading, writing and merging records. No I/O.

Hooks import this package, so `yaml`, `re` and `unicodedata` load only once something needs them.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

# The key that holds a file's comments, one `# ...` line each.
COMMENTS = "#"
