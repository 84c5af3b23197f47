"""A store on disk: its folders, the state ref's working copy, the journal, the cache and hyphae's own commit."""
