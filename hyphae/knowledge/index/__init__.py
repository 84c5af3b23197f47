"""The SQLite full-text index that is derived from the files."""
