"""Measure everything into the data file, and regenerate the docs' tables and plot from it."""

import argparse
import json
import os
import platform
from importlib.metadata import version
from pathlib import Path

import cv2
from llvmlite.binding import get_host_cpu_name

from benchmarks import (
    annotation,
    commands,
    datasets,
    inputs,
    lessons,
    longterm,
    otb,
    publish,
    stages,
    tables,
    trackers,
    vot,
)
from tgmcf import __version__
from tgmcf.data import MEASUREMENTS, measurements
from tgmcf.evaluation.fingerprints import compute_tracking_digest
from tgmcf.io.files import atomic_path

PARTS = {
    "presets": trackers.score_presets,
    "baselines": trackers.score_baselines,
    "crowd": trackers.score_crowd_baselines,
    "speed": trackers.measure_speed,
    "published": trackers.score_published,
    "readings": trackers.score_paper_variants,
    "ablation": trackers.score_ablations,
    "stages": stages.measure,
    "inputs": inputs.measure,
    "commands": commands.measure,
    "otb": otb.measure,
    "datasets": datasets.measure,
    "vot": vot.measure,
    "longterm": longterm.measure,
    "annotation": annotation.measure,
    "lessons": lessons.measure,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="contains otb/, wide/, crowd/, vot2015/ and published/")
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
arguments = parser.parse_args()

machine = (
    f"{os.cpu_count()} cores ({get_host_cpu_name()}), Python {platform.python_version()}, "
    f"numba {version('numba')}, OpenCV {cv2.__version__} and onnxruntime {version('onnxruntime')}"
)
for part in arguments.only:
    new_records = list(PARTS[part](arguments.data.absolute()))
    print(f"\n{part}", *map(tables.format_with_target, new_records), sep="\n  ", flush=True)
    run = {"version": __version__, "code": compute_tracking_digest(), "machine": machine}
    new_records.append({"name": f"The run of {part}", **run})
    other_records = [record for record in measurements().values() if record["part"] != part]
    records = sorted(
        other_records + [{"part": part} | record for record in new_records], key=lambda r: r["part"]
    )
    lines = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)
    with atomic_path(MEASUREMENTS) as path:
        path.write_text(lines, encoding="utf-8", newline="")
publish.main()
