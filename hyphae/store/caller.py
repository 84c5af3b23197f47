"""How hyphae was called: from the command line, a hook, the MCP server or a Python program."""


class Caller:
    def __init__(self, via: str = "cli", *, terminal: bool = False) -> None:
        self.via = via  # what events are attributed to, such as "mcp" or "hook:pre-push"
        self.terminal = terminal  # whether git may prompt for credentials or a signature
        self.plain_words = False  # the user typed `list` or `resume`, so hints answer in such words
        self.may_fetch = True  # false where the user said --no-fetch, and in a hook that must not wait
        self.host_session = ""  # the agent host's session id, where the front end knows it
