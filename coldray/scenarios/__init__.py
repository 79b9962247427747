"""The scenarios, each a folder with its settings, trials, tables, verdict and report section.

Nothing outside a folder imports it. `trials/discovery.py` finds it by the `DECLARATION` in its `__init__.py`.
"""
