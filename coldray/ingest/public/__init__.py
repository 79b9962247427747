"""Public datasets by name: where each is published, and how the general reader takes it."""
