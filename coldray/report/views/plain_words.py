"""Amounts in words that need no background."""

_TIMES = {"hours": 3_600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3, "microseconds": 1e-6}
_SIZES = {"GB": 1e9, "MB": 1e6, "kB": 1e3}


def duration(seconds: float) -> str:
    return _rounded(seconds, _TIMES)


def size(size_bytes: float) -> str:
    return _rounded(size_bytes, _SIZES)


def share(value: float) -> str:
    """A per cent, with a decimal where it is small."""
    return format(value, ".1%" if 0 < value < 0.095 else ".0%")


def _rounded(amount: float, units: dict[str, float]) -> str:
    """To two digits, in the largest unit of which it is more than one."""
    unit = next((unit for unit, one in units.items() if amount >= 1.05 * one), list(units)[-1])
    return f"{float(f'{amount / units[unit]:.2g}'):,.6f}".rstrip("0").rstrip(".") + f" {unit}"
