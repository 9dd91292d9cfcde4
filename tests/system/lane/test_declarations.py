"""Our declarations of libnghttp2 agree with its real header, as a C compiler judges them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import require
from toollatch.codec import _http2

DECLARATIONS = Path(_http2.__file__).with_name("_http2.pxd").read_text()
INCLUDES = "#include <stddef.h>\n#include <nghttp2/nghttp2.h>\n"


def compile_c(source, *options):
    command = ["cc", *(options or ["-fsyntax-only"]), "-x", "c", "-"]
    return subprocess.run(command, input=INCLUDES + source, capture_output=True, text=True)


@pytest.fixture(scope="module")
def header():
    expanded = compile_c("", "-E")
    require(expanded.returncode == 0, "needs libnghttp2's header (Debian: libnghttp2-dev)")
    return expanded.stdout


def assertions(declarations, header):
    """Yields C conditions. A line that it cannot read fails, so none goes unchecked."""
    text = re.sub(r"#.*|^from .*| noexcept| except\?? -902", "", declarations, flags=re.M)
    text = re.sub(r"([(,])\n +", r"\1", text)
    types = [
        "".join(names)
        for names in re.findall(r"^ctypedef (?:[^(\n]*\(\*(\w+)|\w+ (\w+))", text, re.M)
    ]

    def same_type(real, ours):
        ours = re.sub(rf"\b({'|'.join(types)})\b", r"nghttp2_\1", ours)
        return f"__builtin_types_compatible_p(__typeof__({real}), {ours})"

    for block in re.split(r"\n(?=\S)", text.strip()):
        first, *members = [line.strip() for line in block.splitlines() if line.strip()]
        if first == "cdef enum:":
            yield from (f"NGHTTP2_{member.replace('=', '==')}" for member in members)
        elif match := re.fullmatch(r"ctypedef (struct|union) (\w+):", first):
            real = f"nghttp2_{match[2]}"
            fields = [member.rsplit(" ", 1) for member in members]
            layout = " ".join(f"__typeof__((({real}*)0)->{name}) {name};" for _, name in fields)
            ours = f"{match[1]} {{ {layout} }}"
            for kind, name in fields:
                yield same_type(f"(({real}*)0)->{name}", kind)
                yield f"offsetof({real}, {name}) == offsetof({ours}, {name})"
            if match[2] != "frame":
                yield f"sizeof({real}) == sizeof({ours})"
        elif match := re.fullmatch(r"ctypedef void (\w+)", first):
            yield f"sizeof(nghttp2_{match[1]}*)"
        else:
            keyword, result, name, parameters = re.fullmatch(
                r"(cdef|ctypedef) (.*) \(\*(\w+)\)(\(.*\))", first
            ).groups()
            if name not in _http2.MAY_BE_ABSENT or name in header:
                real = f"{'&' if keyword == 'cdef' else ''}nghttp2_{name}"
                yield same_type(real, f"{result} (*){parameters}")


def complaints(declarations, header):
    checks = (f'_Static_assert({each}, "");\n' for each in assertions(declarations, header))
    compiled = compile_c("".join(checks))
    return compiled.stderr if compiled.returncode else ""


def test_every_declaration_matches(header):
    assert complaints(DECLARATIONS, header) == ""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("GOAWAY = 0x07", "GOAWAY = 0x06"),
        ("    size_t namelen\n    size_t valuelen", "    size_t valuelen\n    size_t namelen"),
        ("    uint8_t reserved", "    uint32_t reserved"),
        ("cdef ssize_t (*session_mem_recv)", "cdef int (*session_mem_recv)"),
        ("(session*, int32_t, uint32_t, void*)", "(session*, int32_t, void*)"),
    ],
)
def test_a_wrong_declaration_is_caught(header, right, wrong):
    assert re.search("static.assert", complaints(DECLARATIONS.replace(right, wrong), header))


@pytest.mark.parametrize(
    ("library", "cause"), [("libabsent.so", "libabsent.so"), ("libm.so.6", "too old")]
)
@pytest.mark.skipif(sys.platform != "linux", reason="names a Linux library")
def test_a_missing_library_names_the_package(library, cause):
    script = f"""
import asyncio, socket
from toollatch.codec import _http2
from toollatch_sidecar.transport.lane.listener import serve_lane
_http2.LIBRARY = {library!r}
asyncio.run(serve_lane(socket.socket(), {{}}, None))
"""
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.search(f"OSError: .*{cause}.*install libnghttp2-14", failed.stderr)
