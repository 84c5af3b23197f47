"""sync and germinate --pull: commit, pull and push in every listed repo."""
