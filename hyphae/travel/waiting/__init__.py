"""What other machines have left for this clone, as data and in words, and the pull's announcement of it."""
