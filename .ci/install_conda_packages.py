"""Installs packages from conda-forge into a directory, without needing conda itself."""

import argparse
import asyncio

import rattler


async def install_packages(prefix: str, specs: list[str], with_dependencies: bool) -> None:
    """Installs `specs` into `prefix`, replacing the packages that it holds."""
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual_packages)
    if not with_dependencies:
        requested_names = {spec.partition("=")[0] for spec in specs}
        records = [record for record in records if record.name.normalized in requested_names]
    await rattler.install(records, prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("prefix")
    parser.add_argument("specs", nargs="+", metavar="NAME=VERSION")
    arguments = parser.parse_args()
    asyncio.run(install_packages(arguments.prefix, arguments.specs, not arguments.no_deps))


if __name__ == "__main__":
    main()
