"""Search by meaning: the optional model, and the vectors that it makes of each text."""
