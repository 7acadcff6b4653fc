"""The flags that name a teacher."""

from pydantic.dataclasses import dataclass

from unimo_sum.endpoint.settings import EndpointSettings
from unimo_sum.settings import CHECKED, UserPath, option


@dataclass(frozen=True, config=CHECKED)
class TeacherSettings(EndpointSettings):
    """Teacher"""

    teacher: UserPath | None = option(
        None, "A model that writes the titles that are missing, or that --min_overlap would leave out."
    )
