"""Read and write a work tree's files, index and branch, as a hand-over does."""
