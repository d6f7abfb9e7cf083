"""One module a subject. A view parses, calls one report or operation, and presents."""
