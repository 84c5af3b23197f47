"""Threads: find, list, save, close, restore and merge them."""
