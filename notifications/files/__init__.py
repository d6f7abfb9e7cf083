"""Files that people bring and take away. Nothing here touches the database."""
