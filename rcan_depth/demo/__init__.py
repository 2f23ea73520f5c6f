"""The demo: the real nodes on a simulated robot or a recording."""
