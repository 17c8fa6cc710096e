"""The report and figures of finished work. Matplotlib is imported only when one of them is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from thalweg_service.reporting.formats import ImageFormat
from thalweg_service.schema import Record

if TYPE_CHECKING:
    from thalweg_service.reporting.figures import Plot
    from thalweg_service.reporting.page import Page


class FigureEntry(Record):
    name: str
    caption: str


class Drawings(ABC):
    @abstractmethod
    def report(self) -> str:
        """One HTML file that needs nothing else."""

    @abstractmethod
    def plots(self) -> list[Plot]: ...

    def figures(self) -> list[FigureEntry]:
        return [FigureEntry(name=plot.name, caption=plot.caption) for plot in self.plots()]

    def figure(self, name: str, image_format: ImageFormat) -> bytes:
        from thalweg_service.reporting.figures import plot_named

        return plot_named(self.plots(), name).render(image_format)


class PageDrawings(Drawings):
    """For work whose figures are all on its page."""

    @property
    @abstractmethod
    def page(self) -> Page: ...

    def report(self) -> str:
        return self.page.html()

    def plots(self) -> list[Plot]:
        return self.page.plots()


@dataclass(frozen=True)
class LazyPage(PageDrawings):
    make: Callable[[], Page]

    @cached_property
    def page(self) -> Page:
        return self.make()
