"""Serve a model: an HTTP API, and a page to try it on. Length and decoding flags set the defaults of a request.

unimo-sum serve --model_name_or_path checkpoints/model_best --port 8000
"""

from typing import Any

from unimo_sum import settings

SETTINGS = (
    settings.ModelSettings,
    settings.EndpointSettings,
    settings.ServerSettings,
    settings.Limits,
    settings.CleaningSettings,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.serving.server import serve

    serve(given)
