"""The two steps by which state rides on the user's push, and `git hyphae push`."""
