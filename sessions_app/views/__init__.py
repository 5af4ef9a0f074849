"""The dashboard. A view parses a request, calls a service and renders; urls.py is the map.

- A change is a POST that answers 204. The page then refetches itself and morphs the difference in,
  as it does when the websocket announces a step (static/js/page.js).
- A morph leaves alone half-typed fields, changed selects, open <details> and `data-keep`.
- A `form[data-draft]` keeps what is typed in session storage, and a `form[data-sends-changes]`
  posts only the fields that were changed.
- A form with errors comes back as a 422 with the typed text. Other refusals become toasts.
- A control with `data-key` has that shortcut, and a link with `data-visit` acts in place.
- Every colour has a name in static/css/theme.css. `?theme=light` or `dark` holds for one tab.
"""
