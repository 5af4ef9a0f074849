"""A saved session played through each autopilot, to see what each would have sent."""
