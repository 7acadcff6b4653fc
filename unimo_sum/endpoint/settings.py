"""The flag that names an endpoint."""

from pydantic.dataclasses import dataclass

from unimo_sum.settings import CHECKED, option


@dataclass(frozen=True, config=CHECKED)
class EndpointSettings:
    """Endpoint"""

    endpoint: str | None = option(
        None,
        "The model (in training, the teacher) is a name at this OpenAI-style address, such as "
        "http://127.0.0.1:8080/v1. Its key is read from UNIMO_SUM_ENDPOINT_KEY.",
    )
