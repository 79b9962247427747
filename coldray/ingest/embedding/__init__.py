"""Text as the vectors of a pretrained model. Only `sentence_model` imports torch, for texts that are not cached."""
