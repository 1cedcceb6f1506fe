def parse_duration(text: str) -> int:
    """The number of seconds in a duration such as "90s"."""
    return int(text.removesuffix("s"))
