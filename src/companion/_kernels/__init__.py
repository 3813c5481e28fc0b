"""Fast NumPy code: arrays in, arrays out. Each kernel equals its `reference` function."""
