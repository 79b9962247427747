"""The `ensemble` method: its signals, and the network that ranks by them."""
