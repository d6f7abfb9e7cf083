"""Reading what mail servers say about a message. Nothing here touches the database."""
