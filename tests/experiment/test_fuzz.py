"""A damaged file is read, or refused in one line. Nothing else may be raised."""

import os
import random
import warnings

import numpy as np
import pytest

from emcomm.engine import settings as simulation
from emcomm.engine.sweeps.sources import read_settings
from emcomm.engine.sweeps.space import read_axis
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.delimited import read_text_matrix
from emcomm.experiment.settings import read_config
from emcomm.populations.networks.reading import read_network
from emcomm.tasks.color.chips import CELLS
from emcomm.tasks.color.naming import read_table
from emcomm.tasks.color.priors import read_prior
from emcomm.tasks.guess_who.attributes import read_attributes
from emcomm.tasks.text.vector_files import read_vector_file

MUTANTS = int(os.environ.get("EMCOMM_FUZZ", 150))
PIECES = [*",;\t\n\r \"'#=:.-[]{}<>&!*%|?\\/\0é٣²", "", "nan", "1e999", "-1", "9" * 5000, "null"]
PIECES += ["true", "[]", "{}", "\ufeff", "\n\n", "2027-13-45", "!!set ", "0x1f", "? [a]: "]


def read_simulation(path):
    simulation.resolve(read_config(path))


def read_sweep(path):
    for name, values in read_settings(path, [], ()).space.items():
        read_axis(name, values)


GRAPH = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"/><graph edgedefault="undirected">
<node id="0"/><node id="1"/><edge source="0" target="1"><data key="w">2</data></edge>
</graph></graphml>"""
SAMPLES = {
    "run.toml": (
        read_simulation,
        'rounds = 5\n[game]\nprior = ["warm"]\n[society]\nmixing = 0.5\n',
    ),
    "run.yaml": (read_simulation, "game:\n  words: 3\nsociety: {mixing_schedule: {5: 0.1}}\n"),
    "config.json": (read_simulation, '{"format_version": 1, "settings": {"game": {"words": 3}}}'),
    "sweep.yaml": (read_sweep, "seeds: 2\nspace:\n  a: [1, 2]\n  b.c: {uniform: [0, 1]}\n"),
    "prior.csv": (read_prior, "cell,p\n" + "".join(f"{cell},1\n" for cell in CELLS)),
    "edges.csv": (read_network, "source,target,weight\n0,1,1.5\n1,2,2\n"),
    "edges.graphml": (read_network, GRAPH),
    "edges.gml": (read_network, "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] ]"),
    "edges.net": (read_network, '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2 3.0\n'),
    "edges.edgelist": (read_network, "% sym\n1 2 {'weight': 4}\n2 3 {}\n"),
    "naming.csv": (read_table, "language,speaker,chip,term\nSv,1,F17,grön\nSv,2,A0,vit\n"),
    "faces.csv": (lambda p: read_attributes(p, ["a.png", "b.png"]), "image,hat\na,yes\nb,no\n"),
    "matrix.csv": (read_text_matrix, "x,y\n1.5,2\n3,-4\n0,7e2\n"),
    "vectors.txt": (read_vector_file, "2 3\nthe 1 2.5 3\nof -4 5 6\n"),
    "glove.txt": (read_vector_file, "the 1 2.5 3\nof -4 5 6\n"),
    "vectors.bin": (read_vector_file, b"1 2\nthe " + np.float32([1, 2]).tobytes() + b"\n"),
}


def mutate(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(data))
        piece = chance.choice(
            [chance.choice(PIECES).encode()] * 6 + [chance.randbytes(1), data[:9]]
        )
        data = data[:start] + piece + data[start + chance.choice([0, 0, 1, 1, 3, 8, len(data)]) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    (read, sample), path, chance = SAMPLES[name], tmp_path / name, random.Random(name)
    path.write_bytes(data := sample.encode() if isinstance(sample, str) else sample)
    read(path)
    refusals = []
    for _ in range(MUTANTS):
        path.write_bytes(mutate(data, chance))
        try:
            with warnings.catch_warnings(action="error"):
                read(path)
        except EmcommError as refusal:
            refusals.append(str(refusal))
    assert len(refusals) > MUTANTS / 10
    assert max(map(len, refusals)) < 600
