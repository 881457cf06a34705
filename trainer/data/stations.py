"""Writes stations.tsv: the ICAO code of US weather stations, by WBAN number and by FAA identifier.

Needs the `airportsdata` package, and the path of the `eeweather` package's metadata.db, which
holds NOAA's ISD station history.
"""

import collections
import math
import pathlib
import sqlite3
import sys

import airportsdata  # type: ignore[import-not-found]

MAX_DISTANCE_DEGREES = 0.1
MISSING_WBAN = "99999"


def load_wban_numbers(database: sqlite3.Connection) -> dict[str, str]:
    """Maps each WBAN number that belongs to exactly one airport to that airport's ICAO code."""
    airports = airportsdata.load("ICAO")
    candidates = collections.defaultdict(set)
    for all_wbans, recent_wban, icao, latitude, longitude in database.execute(
        "SELECT wban_ids, recent_wban_id, icao_code, latitude, longitude FROM isd_station_metadata"
        " WHERE LENGTH(icao_code) = 4 AND latitude IS NOT NULL"
    ):
        wbans = set(all_wbans.split(",")) - {MISSING_WBAN}
        wban = wbans.pop() if len(wbans) == 1 else recent_wban
        position = (float(latitude), float(longitude))
        # A code that airportsdata lacks is a former code, or a station outside an airport.
        airport = airports.get(icao)
        distance = math.dist(position, (airport["lat"], airport["lon"])) if airport else 0
        if distance < MAX_DISTANCE_DEGREES:
            candidates[wban].add(icao)
    del candidates[MISSING_WBAN]
    return {wban: codes.pop() for wban, codes in candidates.items() if len(codes) == 1}


def load_faa_identifiers(database: sqlite3.Connection) -> dict[str, str]:
    """Maps each FAA identifier that would be misread as an IATA code to its ICAO code."""
    by_iata = airportsdata.load("IATA")
    stations = {
        icao[1:]: icao
        for (icao,) in database.execute(
            "SELECT icao_code FROM isd_station_metadata WHERE icao_code LIKE 'K___'"
        )
        # A US airport's IATA code is often its former FAA identifier.
        if icao[1:] in by_iata and not by_iata[icao[1:]]["lid"]
    }
    for identifier, airport in airportsdata.load("LID").items():
        has_other_code = airport["iata"] or identifier in by_iata
        if len(identifier) == 3 and identifier != airport["iata"] and has_other_code:
            stations[identifier] = airport["icao"]
    return stations


def main() -> None:
    """Writes the table beside this script."""
    database = sqlite3.connect(sys.argv[1])
    stations = load_wban_numbers(database) | load_faa_identifiers(database)
    lines = [f"{identifier}\t{icao}\n" for identifier, icao in sorted(stations.items())]
    pathlib.Path(__file__).with_suffix(".tsv").write_text("".join(lines), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
