"""The suites, one to a module.

A suite is found by its file's name. It has a docstring, whose first line `--list`
shows, and a function `run(settings: Settings) -> Iterable[Table]`.
"""
