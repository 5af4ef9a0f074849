"""Where our number formats differ from Django's. The translations are in locale/."""
