"""Which item cold-start method to ship, and how sure that is."""
