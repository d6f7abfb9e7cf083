"""What we serve over HTTP. Each view parses, calls one thing below, and presents."""
