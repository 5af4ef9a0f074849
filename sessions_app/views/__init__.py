"""The dashboard. A view parses a request, calls a service and renders; urls.py is the map."""
