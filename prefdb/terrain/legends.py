"""The names and default costs of land-cover classes. A level metre of path costs 1; None is impassable."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple


class Cover(NamedTuple):
    name: str
    cost: float | None


# The first word found in a class's name gives its cost. They follow the terrain factors that walking
# studies use: about 1.2 for grass, 1.5 to 2 for brush and loose ground, and more for swamp.
_COSTS = (
    (r"(water|lakes?|rivers?|sea|ocean|lagoons?|estuaries|cliff|motorway)\b(?! *(bank|shore|side|meadow|edge))", None),
    (r"mangrove|woody wetland", 8.0),
    (r"wetland|marsh|bog|swamp|intertidal|saline|rice", 5.0),
    (r"building|industrial|airport|port|mineral|dump|construction", 4.0),
    (r"blowdown|stream", 4.0),
    (r"snow|ice|glacier", 3.0),
    (r"shrub|scrub|brush|sclerophyllous|understory", 2.5),
    (r"forest|tree|timber|wood", 2.0),
    (r"crop|arable|cultivat|agricultur|irrigated|vineyard|olive|orchard|farm", 1.8),
    (r"bar(e|ren)|rock|sand|dune|burnt|moor|heath", 1.7),
    (r"grass|herb|pasture|meadow|moss|lichen|sedge|sparse", 1.4),
    (r"developed|urban|built|leisure|major road", 1.2),
    (r"path|trail|track|road", 1.0),
)
UNKNOWN_COST = 1.5


def _numbered(text: str) -> dict[int, str]:
    return {int(code): name.strip() for code, name in re.findall(r"(\d+) ([^;]+)", text)}


_CORINE = _numbered("""
    111 continuous urban fabric; 112 discontinuous urban fabric; 121 industrial or commercial units;
    122 road and rail networks; 123 port areas; 124 airports; 131 mineral extraction sites; 132 dump sites;
    133 construction sites; 141 green urban areas; 142 sport and leisure facilities;
    211 non-irrigated arable land; 212 permanently irrigated land; 213 rice fields; 221 vineyards;
    222 fruit trees and berry plantations; 223 olive groves; 231 pastures; 241 annual and permanent crops;
    242 complex cultivation patterns; 243 agriculture with natural vegetation; 244 agro-forestry areas;
    311 broad-leaved forest; 312 coniferous forest; 313 mixed forest; 321 natural grasslands;
    322 moors and heathland; 323 sclerophyllous vegetation; 324 transitional woodland-shrub;
    331 beaches, dunes, sands; 332 bare rocks; 333 sparsely vegetated areas; 334 burnt areas;
    335 glaciers and perpetual snow; 411 inland marshes; 412 peat bogs; 421 salt marshes; 422 salines;
    423 intertidal flats; 511 water courses; 512 water bodies; 521 coastal lagoons; 522 estuaries;
    523 sea and ocean""")
_FUELS = {"grass": (101, 9), "grass-shrub": (121, 4), "shrub": (141, 9), "timber-understory": (161, 5),
          "timber litter": (181, 9), "slash-blowdown": (201, 4)}  # fmt: skip

LEGENDS = {
    "nlcd": _numbered("""
        11 open water; 12 perennial ice/snow; 21 developed, open space; 22 developed, low intensity;
        23 developed, medium intensity; 24 developed, high intensity; 31 barren land; 41 deciduous forest;
        42 evergreen forest; 43 mixed forest; 51 dwarf scrub; 52 shrub/scrub; 71 grassland/herbaceous;
        72 sedge/herbaceous; 73 lichens; 74 moss; 81 pasture/hay; 82 cultivated crops; 90 woody wetlands;
        95 emergent herbaceous wetlands"""),
    "worldcover": _numbered("""
        10 tree cover; 20 shrubland; 30 grassland; 40 cropland; 50 built-up; 60 bare/sparse vegetation;
        70 snow and ice; 80 permanent water bodies; 90 herbaceous wetland; 95 mangroves; 100 moss and lichen"""),
    "corine": _CORINE,
    "corine-grid": dict(enumerate(_CORINE.values(), 1)),  # as its own GeoTIFF numbers them
    "landfire": _numbered("91 urban; 92 snow/ice; 93 agriculture; 98 open water; 99 barren")
    | {first + n: f"{fuel} {n + 1}" for fuel, (first, count) in _FUELS.items() for n in range(count)},
    "landfire-evt": _numbered("""
        7292 open water; 7295 mineral extraction; 7296 developed, low intensity; 7297 developed, medium intensity;
        7298 developed, high intensity; 7299 roads; 7735 snow/ice"""),
    "none": {},
}
# What each legend writes for unclassified ground, whether or not the file declares it.
NO_DATA = {"nlcd": (0, 127, 250, 255), "worldcover": (0,), "corine": (0, 990, 995, 999),
           "corine-grid": (-128, 0, 48, 49, 50, 255), "landfire": (-9999,), "landfire-evt": (-9999,)}  # fmt: skip


def recognize(codes: Collection[int], file_name: str) -> str:
    """The legend that has every code. Small numbers could mean anything, so only a file's name makes them CORINE's."""
    for legend, no_data in NO_DATA.items():
        named = set(codes) - set(no_data)
        if legend == "corine-grid" and not re.search("clc|corine", file_name, re.I):
            continue
        if legend == "landfire-evt" and 7292 in named and min(named) >= 7000:
            return legend
        if named and named <= LEGENDS[legend].keys():
            return legend
    return "none"


def cover(name: str) -> Cover:
    return Cover(name, next((cost for words, cost in _COSTS if re.search(rf"\b({words})", name, re.I)), UNKNOWN_COST))


def covers(codes: Collection[int], names: Mapping[int, str]) -> dict[int, Cover]:
    return {code: cover(names.get(code) or f"class {code}") for code in codes}
