"""Text as the vectors of a pretrained model. Only `model.py` imports torch, and only for a text that is not cached."""
