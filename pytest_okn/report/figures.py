"""Saving figures. Nothing else in a report imports matplotlib before this does."""

import io
import warnings
from pathlib import Path
from typing import Any

from pytest_okn.report import style
from pytest_okn.report.document import Figure

_DPI = 200
_MOST_PIXELS = 4000  # on a side; the SVG keeps the detail


def save_figure(figure: Figure, folder: Path) -> None:
    """Write ``<name>.png`` and ``<name>.svg``. The same data always gives the same bytes."""
    images = render(figure)
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, image in images.items():
        (folder / f"{figure.name}.{suffix}").write_bytes(image)


def render(figure: Figure) -> dict[str, bytes]:
    """Draw a figure in the report's style, and return its PNG and SVG bytes by suffix."""
    import matplotlib.figure
    import matplotlib.style
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    with matplotlib.style.context(["default", style.RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        dpi = min(_DPI, _MOST_PIXELS / max(figure.inches))
        drawing = matplotlib.figure.Figure(figure.inches, dpi, layout="constrained")
        figure.draw(drawing)
        png, svg = io.BytesIO(), io.BytesIO()
        canvas: Any = FigureCanvasAgg(drawing)  # savefig would draw twice, once just to lay out
        canvas.print_png(png, metadata={"Software": None}, pil_kwargs={"compress_level": 4})
        drawing.set_layout_engine(None)  # laid out once is enough
        drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}
