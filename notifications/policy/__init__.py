"""Policy decides. It reads no database, clock or network: everything arrives as an argument."""
