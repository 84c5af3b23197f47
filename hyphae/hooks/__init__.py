"""What git and agent hosts call. Nothing here imports click or pygit2."""
