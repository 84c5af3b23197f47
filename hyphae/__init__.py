"""Carry threads of work between machines with git. The Python API is in `hyphae.api`."""

__version__ = "0.3.0"
