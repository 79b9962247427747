"""A fitted model that stands alone: its parts, its card and its folder. It needs no study, no data and no Ray."""
