"""Git: how it is run, and the queries and changes that several features share. Only this folder imports pygit2."""
