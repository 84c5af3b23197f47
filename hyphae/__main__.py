"""The hooks run this file by its path, so they work wherever the package is installed."""

import os
import sys

if __name__ == "__main__":
    if not __package__ and (parent := os.path.dirname(os.path.dirname(__file__))) not in sys.path:
        sys.path.append(parent)
    from hyphae.entry import main

    main()
