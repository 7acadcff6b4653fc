"""The exception that a user's mistake raises."""

import re

# What stands before the @ of an address: a token, or a name and a password, which may itself hold an @ or a /.
CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:]*:(?!\d+/)\S*|[^\s/]*)@|(?<!\S)[\w.-]+:(?!//)\S+@", re.ASCII)
QUERY = re.compile(r"(://[^\s?]{1,2000}\?)[^\s'\")]+")  # it may hold a token or a signature, under any name


class UserError(ValueError):
    """A line or two that name the cause and the cure. Commands print it and exit with status 2."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


class EndpointError(UserError):
    """An endpoint can be asked nothing more, whatever the article."""


def without_passwords(message: str) -> str:
    return QUERY.sub(r"\1***", CREDENTIALS.sub("***@", message))


def missing_extra(package: str) -> str:
    """What to tell a user of the base install who asks for training, a checkpoint or an export."""
    return (
        f'This needs {package}, which is not installed. In a clone: pip install ".[cpu]", or ".[train]" to keep the '
        "PaddlePaddle that you have. docs/install.md covers GPUs."
    )
