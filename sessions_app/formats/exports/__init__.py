"""A view written out for another program: as a request body, or as Markdown."""
