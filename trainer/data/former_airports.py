"""Write former_airports.tsv: the codes of older `airportsdata` releases that airports.tsv lacks.

Usage: former_airports.py WHEEL..., oldest first.
"""

import csv
import io
import pathlib
import re
import sys
import zipfile

# Codes that no release has: IATA code, ICAO code, and a listed airport of the same city.
UNLISTED_CODES = [("DJT", "", "PBI"), ("PFN", "KPFN", "ECP"), ("TSE", "", "NQZ")]


def read_wheel(path: str) -> list[list[str]]:
    """Return the IATA code, ICAO code, zone and city of each airport in the wheel at `path`."""
    with zipfile.ZipFile(path) as wheel:
        text = wheel.read("airportsdata/airports.csv").decode()
    rows = csv.DictReader(io.StringIO(text))
    return [[row[name] for name in ("iata", "icao", "tz", "city")] for row in rows]


def main() -> None:
    """Write the table beside this script."""
    directory = pathlib.Path(__file__).parent
    lines = (directory / "airports.tsv").read_text(encoding="utf-8").splitlines()
    current = {row[0]: row for row in (line.split("\t") for line in lines)}
    by_icao = {row[1]: row for row in current.values()}
    former = {(code, icao): current[listed][2:] for code, icao, listed in UNLISTED_CODES}
    for path in sys.argv[1:]:
        for code, icao, zone, city in read_wheel(path):
            if not (re.fullmatch("[A-Z]{3}", code) and zone):
                continue
            listed = current.get(code) or by_icao.get(icao)
            is_former_icao = re.fullmatch("[A-Z]{4}", icao) and icao not in by_icao
            # A code that is now in another zone was reassigned to another airport.
            if code in current and not (is_former_icao and current[code][2] == zone):
                continue
            former[code, icao if is_former_icao else ""] = listed[2:] if listed else [zone, city]
    text = "".join("\t".join([*key, *value]) + "\n" for key, value in sorted(former.items()))
    (directory / "former_airports.tsv").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
