"""Serve a model: an HTTP API, and a page to try it on. Length and decoding flags set the defaults of a request.

unimo-sum serve --model_name_or_path checkpoints/model_best --port 8000
"""

from typing import Any

from unimo_sum import settings
from unimo_sum.data.settings import CleaningSettings
from unimo_sum.endpoint.settings import EndpointSettings
from unimo_sum.serving.settings import Limits, ServerSettings

SETTINGS = (
    settings.ModelSettings,
    EndpointSettings,
    ServerSettings,
    Limits,
    CleaningSettings,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.serving.server import serve

    serve(given)
