"""The operating system: processes, files and locks."""
