"""What the pages and the API show of a session. Nothing here writes."""
