"""One module per noun. Every write goes through here."""
