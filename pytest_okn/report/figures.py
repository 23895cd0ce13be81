"""Saving figures. Nothing else in a report imports matplotlib before this does."""

import io
import warnings
from pathlib import Path

from pytest_okn.report import style
from pytest_okn.report.document import Figure

_DPI = 200
_MOST_PIXELS = 4000  # on a side; the SVG keeps the detail


def save_figure(figure: Figure, folder: Path) -> None:
    """Write ``<name>.png`` and ``<name>.svg``. The same data always gives the same bytes."""
    import matplotlib
    import matplotlib.figure
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.image import imsave

    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(style.RC)
        dpi = min(_DPI, _MOST_PIXELS / max(figure.inches))
        drawing = matplotlib.figure.Figure(figure.inches, dpi, layout="constrained")
        canvas = FigureCanvasAgg(drawing)
        figure.draw(drawing)
        canvas.draw()
        png, svg = io.BytesIO(), io.BytesIO()
        imsave(png, canvas.buffer_rgba(), format="png", dpi=dpi, metadata={"Software": None})
        drawing.set_layout_engine(None)  # laid out once is enough
        drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{figure.name}.png").write_bytes(png.getvalue())
    (folder / f"{figure.name}.svg").write_bytes(svg.getvalue())
