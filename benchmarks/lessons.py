"""Time the lessons on the bundled clip: whole notebooks, changed settings, and scrubbing.

The rows for the browser need Chromium and Playwright.
"""

import importlib.util
import json
import runpy
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat

from benchmarks import ROOT, Record, build_record

# Runs in a lesson's kernel: moves each widget's first control three times.
TIME_CONTROLS = """
import json, time, ipywidgets
from tgmcf.teaching.controls import BoxFields, Explorer

seconds, controls_start = [], time.time()
for explorer in [output for output in Out.values() if isinstance(output, Explorer)]:
    control, times = next(iter(explorer.controls.values())), []
    for step in range(3):
        start = time.perf_counter()
        if isinstance(control, BoxFields):
            control.children[0].value += 1
        elif isinstance(control, ipywidgets.Dropdown):
            control.index = (control.index + 1) % len(control.options)
        elif isinstance(control, ipywidgets.Checkbox):
            control.value = not control.value
        else:
            control.value += control.step
        times.append(time.perf_counter() - start)
    seconds.append(sorted(times)[1])
print(json.dumps([max(seconds), time.time() - controls_start]))
"""

# Runs in the page: from a move of the slider to the screen refresh after the new image.
TIME_SCRUBBING = """async ([canvas, slider]) => {
  const times = [];
  for (let frame = 1; frame <= slider.max; frame++) {
    const start = performance.now();
    const drawn = new Promise((done) =>
      new MutationObserver(done).observe(canvas, { attributeFilter: ["data-frame"] }));
    slider.value = frame;
    slider.dispatchEvent(new Event("input"));
    await drawn;
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - start);
  }
  return times;
}"""

TIME_CHANGE = """async ([canvas, field]) => {
  const start = performance.now();
  field.valueAsNumber += 1;
  field.dispatchEvent(new Event("change", { bubbles: true }));
  await new Promise((done) =>
    new MutationObserver(done).observe(canvas, { attributeFilter: ["data-frame"] }));
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def measure(data: Path | None = None) -> list[Record]:
    """No data set is needed."""
    return [*time_kernels(), *time_browser()]


def time_kernels() -> Iterator[Record]:
    """Time each notebook from the start of its kernel, and then its widgets."""
    build = runpy.run_path(str(ROOT / "notebooks" / "build.py"))
    notebook_seconds, setting_seconds = {}, {}
    for source in build["SOURCES"]:
        notebook, name = build["read_source"](source), f"lesson {source.name[0]}"
        notebook.cells.append(nbformat.v4.new_code_cell(TIME_CONTROLS))
        with tempfile.TemporaryDirectory() as directory:
            start_time = time.perf_counter()
            build["execute_notebook"](notebook, Path(directory))
        setting_seconds[name], overhead = json.loads(notebook.cells[-1].outputs[0].text)
        notebook_seconds[name] = time.perf_counter() - start_time - overhead
    yield build_record("The slowest whole notebook", max(notebook_seconds.values()), "s", most=30)
    slowest = 1000 * max(setting_seconds.values())
    yield build_record("A changed setting in the slowest widget", slowest, "ms", most=500)


def time_browser() -> Iterator[Record]:
    """Time lesson 0's animation, the largest, in JupyterLab."""
    path = ROOT / "tests" / "teaching" / "jupyterlab_driver.py"
    driver = runpy.run_path(str(path)) if importlib.util.find_spec("playwright") else {}
    if not driver.get("CHROMIUM"):
        print("The browser is not measured: that needs Chromium and Playwright.")
        return
    with tempfile.TemporaryDirectory() as home, driver["open_lab"](Path(home)) as lab:
        lab.run("0-track-something.ipynb")
        canvas, slider = (part.element_handle() for part in lab.get_animation())
        scrubs = lab.page.evaluate(TIME_SCRUBBING, [canvas, slider])
        field = lab.page.locator("input[type=number]:visible").first.element_handle()
        changes = [lab.page.evaluate(TIME_CHANGE, [canvas, field]) for _ in range(5)]
    percentile = statistics.quantiles(scrubs, n=20)[-1]
    yield build_record("Scrubbing in JupyterLab, 95th percentile", percentile, "ms", most=50)
    yield build_record("A changed box in JupyterLab", statistics.median(changes), "ms", most=500)
