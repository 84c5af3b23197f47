"""Uncommitted work as patch files, which the user applies by hand."""
