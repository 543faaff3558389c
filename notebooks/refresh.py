"""Runs notebooks and stores their outputs: `python notebooks/refresh.py notebooks/*.ipynb`."""

import base64
import io
import sys
import tempfile

import nbformat
from nbclient import NotebookClient
from PIL import Image


def refresh(path: str) -> None:
    """Leaves out stderr, whose progress bars and speeds belong to one machine."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for data in (output.get("data", {}) for output in cell.outputs):
                if "image/png" in data:
                    data["image/png"] = with_palette(data["image/png"])
    nbformat.write(notebook, path)


def with_palette(png: str) -> str:
    """The same picture in 256 colours, at about a third of the size."""
    picture, smaller = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
    palette = picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    palette.save(smaller, "png", optimize=True)
    return base64.b64encode(smaller.getvalue()).decode()


if __name__ == "__main__":
    for path in sys.argv[1:]:
        refresh(path)
