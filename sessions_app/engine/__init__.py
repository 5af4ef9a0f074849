"""The rules of context management, as pure functions: no Django and no I/O."""
