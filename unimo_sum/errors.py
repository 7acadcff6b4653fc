"""The one exception that a user's mistake raises."""


class UserError(ValueError):
    """A line or two that name the cause and the cure. Commands print it and exit with status 2."""
