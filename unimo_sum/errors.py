"""The one exception that a user's mistake raises."""


class UserError(ValueError):
    """A line or two that name the cause and the cure. Commands print it and exit with status 2."""


def missing_extra(package: str) -> str:
    """What to tell a user of the base install who asks for training, a checkpoint or an export."""
    return (
        f'This needs {package}, which is not installed. In a clone: pip install ".[cpu]", or ".[train]" to keep the '
        "PaddlePaddle that you have. docs/install.md covers GPUs."
    )
