"""What the fuzz targets share. `make fuzz` runs them on a build with sanitizers."""

import importlib
import sys
from pathlib import Path

import atheris


def fuzz(target, seeds, module):
    """The first argument names the corpus folder; the others go to libFuzzer."""
    extension = importlib.import_module(module).__file__
    if b"__asan_report" not in Path(extension).read_bytes():
        sys.exit(f"{extension} was built without AddressSanitizer: run `make fuzz`")
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, atheris.instrument_func(target))
    atheris.Fuzz()
