"""Hidden items, ranked among themselves."""
