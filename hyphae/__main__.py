"""The hooks run this file by its path, so they work wherever the package is installed."""

import os
import sys

if __name__ == "__main__":
    if not __package__ and (parent := os.path.dirname(os.path.dirname(__file__))) not in sys.path:
        sys.path.append(parent)
    if sys.flags.no_site:  # so the hooks of 0.2.0 start it, until this run has renewed them
        import site

        site.main()
    from hyphae.entry import main

    main()
