"""Execute source/*.py and write the notebooks beside this file.

python notebooks/build.py          all lessons
python notebooks/build.py 2 5      those two
"""

import base64
import io
import os
import sys
import tempfile
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

NOTEBOOK_DIRECTORY = Path(__file__).parent
SOURCES = sorted(NOTEBOOK_DIRECTORY.glob("source/[0-9]-*.py"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
MAX_PNG_BYTES = 60_000


def read_source(source: Path) -> NotebookNode:
    """Return a lesson without outputs. Fixed cell ids keep the differences between builds small."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL}
    for index, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{index}", {}
    return notebook


def execute_notebook(notebook: NotebookNode, directory: Path) -> None:
    """Run all cells in `directory`. TGMCF_DATA is unset, so outputs hold no benchmark frames."""
    client = NotebookClient(
        notebook,
        store_widget_state=False,
        record_timing=False,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": str(directory)}},
    )
    client.execute(env={key: value for key, value in os.environ.items() if key != "TGMCF_DATA"})


def make_static(notebook: NotebookNode) -> None:
    """Replace each widget by its static figure, and store photographs as JPEG."""
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                each for each in cell.outputs if WIDGET_MIME_TYPE not in each.get("data", {})
            ]
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if len(data.get("image/png", "")) > MAX_PNG_BYTES:
                png, jpeg = io.BytesIO(base64.b64decode(data.pop("image/png"))), io.BytesIO()
                Image.open(png).convert("RGB").save(jpeg, "JPEG", quality=88, subsampling=0)
                data["image/jpeg"] = base64.b64encode(jpeg.getvalue()).decode()


def main(numbers: list[str]) -> None:
    """Build the lessons with these numbers, or all."""
    for source in SOURCES:
        if not numbers or source.name[0] in numbers:
            notebook, path = read_source(source), NOTEBOOK_DIRECTORY / f"{source.stem}.ipynb"
            with tempfile.TemporaryDirectory() as directory:
                execute_notebook(notebook, Path(directory))
            make_static(notebook)
            nbformat.write(notebook, path)
            print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
