"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

CourseOption = Annotated[
    Path | None,
    typer.Option(
        "--course",
        metavar="DIR",
        help="The course's folder. Default: the nearest course.yaml, else the bundled course.",
    ),
]
LeaderboardOption = Annotated[
    bool, typer.Option("--leaderboard", help="Also rank the open challenge. It changes no grade.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="How many to grade at once. Default: one for each core."),
]
