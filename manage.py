#!/usr/bin/env python
"""Django's own commands, such as makemigrations and shell, on the data in CONTEXTUI_HOME."""

import os

from django.core.management import execute_from_command_line

from contextui import home

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "contextui.settings"
    home.prepare()
    execute_from_command_line()
