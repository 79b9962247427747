"""From a name, a file or an object to a checked donor or method with a fingerprint. Nothing here sees data."""
