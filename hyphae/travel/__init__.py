"""How state goes to the remote with a push, and comes back with a fetch or a pull."""
