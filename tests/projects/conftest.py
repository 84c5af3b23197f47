from support.knowledge_fixtures import app, lib, machine, personal, work

__all__ = ["app", "lib", "machine", "personal", "work"]
