"""The job that searches stored samples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, Field

from thalweg_degeneracy.detector import DegenDetector, detect
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Result
from thalweg_degeneracy.samples import Samples, load
from thalweg_degeneracy.samples.shelf import samples_shelf
from thalweg_service.ids import EXAMPLE_ID
from thalweg_service.jobs.task import JobContext, Task, task


class AnalysisRequest(Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"samples_id": EXAMPLE_ID}]})

    samples_id: str = Field(max_length=100)

    @property
    def options(self) -> Options:
        return Options(**self.model_dump(exclude={"samples_id"}))

    def samples(self, store: Path) -> Samples:
        return load(samples_shelf(store).folder(self.samples_id))


@task("analysis", lane="short")
def analyse(request: AnalysisRequest, job: JobContext) -> Result:
    return detect(request.samples(job.store), request.options, job.progress)


def task_for(request: AnalysisRequest) -> Task[AnalysisRequest, Result]:
    """PySR takes minutes, so it waits its turn with the long jobs."""
    return replace(analyse, lane="long") if request.engine == "pysr" else analyse


def warm_up() -> None:
    angles = np.linspace(0, 6, 300)
    DegenDetector(np.column_stack([np.cos(angles), np.sin(angles)]), ["x", "y"]).search_couplings()
