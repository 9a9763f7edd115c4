"""Input far beyond real use is refused by name, under caps on memory and CPU time."""

import json
import struct
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from annotations.builders import coco, files
from product.commands import cap, outcome
from sources.recordings import write_folder

MEMORY_BYTES, CPU_S = 1500 << 20, 90  # For all cases together, with a first compilation.


def png(width, height, bits=8):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(99)))
        + chunk(b"IEND", b"")
    )


def nested(levels):
    return "[" * levels + "]" * levels


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
)
ENTITIES = '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><annotation>&y;</annotation>'
DEEP_FIELD = json.dumps(coco({"note": "?"})).replace('"?"', nested(300))
HUGE = 3 << 30
CONVERT = "convert set out --to coco"
CASES = {
    "pixels": ("detect a.png", "a.png", png(20_000, 20_000), "150 megapixels"),
    "depth pixels": ("pick row", "row/depth/a.png", png(60_000, 60_000, 16), "150 megapixels"),
    "photo bytes": ("detect a.jpg", "a.jpg", HUGE, "2048 MB"),
    "JSON bytes": ("check set/c.json", "set/c.json", HUGE, "2048 MB"),
    "XML bytes": ("check set", "set/a.xml", HUGE, "32 MB"),
    "YAML bytes": ("pick row --robot r.yaml", "r.yaml", HUGE, "1 MB"),
    "camera bytes": ("pick row", "row/camera.json", HUGE, "1 MB"),
    "table bytes": ("pick row", "row/frames.csv", 1 << 30, "256 MB"),
    "label bytes": ("check set", "set/a.txt", 1 << 30, "32 MB"),
    "label errors": ("check set", "set/a.txt", b"0\n" * 10**7, "100 errors"),
    "JSON nesting": ("check set/c.json", "set/c.json", nested(10**6), "200 levels"),
    "field nesting": (CONVERT, "set/c.json", DEEP_FIELD, "200 levels"),
    "YAML nesting": ("pick row --robot r.yaml", "r.yaml", nested(10**5), "200 levels"),
    "aliases in a robot": ("pick row --robot r.yaml", "r.yaml", ALIASES + "reach: *a40", "1 MB"),
    "merged aliases": ("pick row --robot r.yaml", "r.yaml", MERGES, "1 MB"),
    "an alias in itself": ("check set", "set/data.yaml", "names: &a [*a]", "200 levels"),
    "aliases in names": (CONVERT, "set/data.yaml", ALIASES + "train: .\nnames: *a40", "1 MB"),
    "entities": ("check set", "set/a.xml", ENTITIES, "ntit"),
    "fruit": ("pick row --detections c.json", "c.json", coco(*[{}] * 2001), "limit is 2000"),
}


@pytest.fixture(scope="module")
def capped():
    with ProcessPoolExecutor(1, get_context("spawn"), cap, (MEMORY_BYTES, CPU_S)) as process:
        yield process


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_with_the_limit(case, capped, tmp_path):
    command, name, content, limit = CASES[case]
    write_folder(tmp_path / "row")
    files(tmp_path, {"set/a.jpg": ..., name: b"" if isinstance(content, int) else content})
    if isinstance(content, int):
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(content)
    status, said = capped.submit(outcome, command, tmp_path).result()
    assert status == 1 and limit in said
