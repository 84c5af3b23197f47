"""Reading, writing and merging records. No I/O."""

from typing import Any

Record = dict[str, Any]

# The key that holds a file's comments, one `# ...` line each.
COMMENTS = "#"
