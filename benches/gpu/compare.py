"""Times `offblock train --device gpu` beside its PyTorch twins, on the same card in one run.

Usage: compare.py OFFBLOCK. `./x gpu bench` builds the command and calls this.
"""

import datetime
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import twins

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "models/nyc-2013"
SUMMARY = re.compile(r"epochs in ([\d.]+) s \(the first in ([\d.]+) s\), ([\d.]+) ms a step")


def series(path, airports, step, periods):
    """Made-up totals: a step's time does not depend on the values."""
    codes = [line[:3] for line in (ROOT / "trainer/data/airports.tsv").open()][:airports]
    times = [datetime.datetime(2020, 1, 1) + step * at for at in range(periods)]
    form = "%Y-%m-%d" if step.days else "%Y-%m-%dT%H:%MZ"
    rows = (f"{at:{form}},{code},{random.randrange(20)}\n" for at in times for code in codes)
    path.write_text("time,airport,total\n" + "".join(rows))
    return ["--series", path]


def ours(folder, kind, data, settings):
    """Milliseconds a step, and seconds from the launch to the end of the first epoch."""
    (folder / "r.toml").write_text(f"[{kind}]\n{settings}")
    options = ["--recipe", folder / "r.toml", "--device", "gpu", "--out", folder / "m.obm"]
    start, said = time.perf_counter(), ""
    with subprocess.Popen(
        [sys.argv[1], "train", kind, *data, *options], stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr:
            said += line
            if found := SUMMARY.search(line):
                process.kill()
                (folder / "m.obm.checkpoint").unlink(missing_ok=True)
                whole, first, pace = map(float, found.groups())
                return pace, time.perf_counter() - start - whole + first
    sys.exit(said)


def main(folder):
    flights = ["--flights", SAMPLE / "flights.csv.zip", "--weather", SAMPLE / "weather.csv.gz"]
    days = series(folder / "days.csv", 76, datetime.timedelta(days=1), 1500)
    hours = series(folder / "hours.csv", 10, datetime.timedelta(hours=1), 3000)
    dcnn = "steps = 600\nbatch = 512\ndepth = {}\nside = {}".format
    magc = "epochs = 9\nsettling_epochs = 0\nbatch = {}".format
    cases = [
        ("DCNN, 16 layers, 9×9", 512, twins.Dcnn(16, 9), "dcnn", flights, dcnn(16, 9)),
        ("DCNN, 16 layers, 15×15", 512, twins.Dcnn(16, 15), "dcnn", flights, dcnn(16, 15)),
        ("DCNN, 56 layers, 15×15", 512, twins.Dcnn(56, 15), "dcnn", flights, dcnn(56, 15)),
        ("MAGC-GRU, 76 airports", 16, twins.MagcGru(76), "magc-gru", days, magc(16)),
        ("MAGC-GRU, 76 airports", 64, twins.MagcGru(76), "magc-gru", days, magc(64)),
        ("ST-LightGBM's encoders, 10 airports", 32, twins.Encoders(10), "st-lightgbm", hours, "epochs = 9"),
    ]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Network | Batch | PyTorch eager, ms a step | offblock | Times as fast | First epoch done, s |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, batch, twin, kind, data, settings in cases:
        pace, start = ours(folder, kind, data, settings)
        theirs = twins.milliseconds_a_step(twin, batch)
        figures = f"{theirs:.2f} | {pace:.2f} | {theirs / pace:.1f} | {start:.1f}"
        print(f"| {name} | {batch} | {figures} |", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
