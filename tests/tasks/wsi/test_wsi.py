import csv
import gzip
import tarfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from emcomm.experiment.folder import Folder
from emcomm.tasks.text import documents, encoders
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.keys import KeyLine, read_key, write_key
from emcomm.tasks.text.vectors import Vectors, save_vectors, unit
from emcomm.tasks.wsi import clustering, induce, score, substitutes
from emcomm.tasks.wsi.concordance import find_occurrences
from emcomm.tasks.wsi.contexts import embed_contexts
from emcomm.tasks.wsi.settings import from_keywords
from tests.support.command_line import printed, refusal, result

TOPICS = {"shore": ["river", "water", "fish", "mud"], "firm": ["money", "loan", "cash", "debt"]}
FILLERS = [f"filler{letter}" for letter in "abcdef"]
LEMMAS = ["bank", "paper", "book"]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    """Skip-gram expects the topics' words near each lemma, and not the fillers."""
    random, words = np.random.default_rng(0), [*TOPICS["shore"], *TOPICS["firm"], *FILLERS, *LEMMAS]
    axes = np.eye(10, dtype=np.float32)
    matrix = axes[[0] * 4 + [1] * 4 + [2, 3, 4, 5, 6, 7] + [9] * 3]
    matrix += 0.05 * random.standard_normal(matrix.shape, np.float32)
    contexts = axes[9] * np.float32([[4]] * 8 + [[-4]] * 9)
    folder = tmp_path_factory.mktemp("vectors")
    save_vectors(Folder(folder), Vectors(words, matrix, contexts), {})
    return folder


def make_instances(lemma="bank.n", count=30):
    random = np.random.default_rng(0)
    for number in range(count):
        sense = "shore" if number % 3 else "firm"
        near, far = random.choice(TOPICS[sense], 2), random.choice(FILLERS, 1).repeat(2)
        left, right = f"The {near[0]} {' '.join(far)} ", f" {far[0]} {near[1]}."
        yield Instance(f"{lemma}.{number}", lemma, left, lemma[:-2], right, (sense,))


def write_csv(path, instances):
    rows = [(e.lemma, e.id, f"{e.left}[{e.target}]{e.right}", *e.labels) for e in instances]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("lemma", "id", "text", "sense"), *rows])
    return path


def agreement(senses):
    return adjusted_rand_score([e.labels[0] for e in senses.instances], senses.weights.argmax(1))


@pytest.mark.parametrize("summed", ["target", "context"])
def test_an_embedding_is_the_weighted_sum(summed):
    u, v = np.random.default_rng(0).standard_normal((2, 5, 3), np.float32)
    model = Vectors(["a", "b", "c", "d", "bank"], u, v)
    instances = [Instance("1", "bank.n", "d a B ", "Banks", ", unknown c d")]
    plain = {"window": 2, "unit_words": False, "centre": False, "summed": summed}
    rows, triangle = (u if summed == "target" else v)[:3], np.array([1, 2, 1]) / 3
    ice = embed_contexts(instances, model, from_keywords(**plain))[0]
    assert ice == pytest.approx(unit((expit(v[:3] @ u[4]) * triangle) @ rows), abs=1e-6)
    mean = embed_contexts(instances, model, from_keywords(method="mean", **plain))[0]
    assert mean == pytest.approx(unit(rows.mean(0)), abs=1e-6)


def test_ice_finds_senses_that_unrelated_words_hide_from_the_mean(vectors):
    ice = induce(make_instances(), vectors=vectors).lemmas["bank.n"]
    mean = induce(make_instances(), vectors=vectors, method="mean").lemmas["bank.n"]
    assert agreement(ice) == 1
    assert agreement(mean) < 0.3
    assert ice.weights.argmax(1).mean() == pytest.approx(1 / 3)  # the commonest sense is first


def blobs(sizes, seed=0, spread=0.1):
    truth = np.arange(len(sizes)).repeat(sizes)
    noise = np.random.default_rng(seed).standard_normal((len(truth), 20), np.float32)
    return unit(np.eye(20, dtype=np.float32)[truth] + spread * noise), truth


@pytest.mark.parametrize("seed", range(3))
def test_k_means_and_its_silhouette_agree_with_scikit_learn(seed):
    points, _ = blobs([30, 20, 10, 1], seed, 0.3)
    labels, cost = clustering.k_means(points, 4, np.random.default_rng(seed))
    assert cost == pytest.approx(
        KMeans(4, n_init=10, random_state=0).fit(points).inertia_, rel=0.02
    )
    labels[0] = 9
    expected = silhouette_score(points, labels, metric="cosine")
    assert clustering.silhouette(points, labels) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rule", ["silhouette", "pham"])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_k_is_chosen(rule, count):
    points, truth = blobs([12] * count, spread=0.05)
    assert (
        adjusted_rand_score(truth, clustering.cluster_by_k_means(points, from_keywords(rule=rule)))
        == 1
    )


def test_phams_rule_by_hand():
    found = clustering.pham_distortions([8, 2, 1, 0, 0], dimensions=3)
    assert found == pytest.approx([1, 2 / (8 * 3 / 4), 1 / (2 * 19 / 24), 0, 1])


@pytest.mark.parametrize("limit", ["max_senses", "senses"])
def test_outliers_do_not_use_up_the_senses_of_a_large_sample(limit):
    points, truth = blobs([200, 100, 1, 1], spread=0.02)
    points[truth < 2, -1] += 1
    labels = clustering.cluster_by_linkage(
        sparse.csr_array(unit(points)), from_keywords(**{limit: 2})
    )
    assert adjusted_rand_score(truth.clip(max=2), labels) == 1
    assert (labels[truth >= 2] == -1).all()


def test_an_instance_between_two_senses_gets_both():
    points = unit(np.float32([[1, 0], [1, 0], [0, 1], [1, 0.9], [0, 0]]))
    weights = clustering.grade(points, np.arange(3), np.array([5, 5, 2]), from_keywords())
    second = np.exp((points[3, 1] - points[3, 0]) / 0.1)
    assert weights == pytest.approx(np.array([[1, 0], [1, 0], [0, 1], [1, second], [1, 0]]))


def test_the_bare_command_trains_its_vectors_and_says_so(tmp_path):
    instances = list(make_instances())
    data, keys = write_csv(tmp_path / "bank.csv", instances), [tmp_path / "a", tmp_path / "b"]
    found = result("wsi", "induce", data, "--out", keys[0], "--out", tmp_path / "a.parquet")
    assert "trained on the given text" in found["notes"][0]
    lines, table = read_key(keys[0]), pd.read_parquet(tmp_path / "a.parquet")
    assert [line.instance for line in lines] == [each.id for each in instances]
    assert list(table.sense) == [label for line in lines for label in line.labels]
    assert list(table.weight) == pytest.approx([w for line in lines for w in line.weights])
    printed("wsi", "induce", data, "--out", keys[1], "--single")
    assert [line.labels for line in read_key(keys[1])] == [line.labels[:1] for line in lines]


def test_thin_evidence_gets_a_stated_answer(vectors):
    lone, blank = next(make_instances("book.n")), Instance("x", "bank.n", "Zzz ", "bank", "")
    alike = [Instance(str(n), "paper.n", "river ", "paper", "") for n in range(9)]
    instances = [lone, blank, *make_instances(), *make_instances("unseen.n"), *alike]
    induced = induce(instances, vectors=vectors)
    assert [note.rpartition(": ")[2] for note in induced.notes] == ["book.n", "unseen.n", "bank.n"]
    assert [line.labels for line in induced.key()[:2]] == [("book.n.1",), ("bank.n.1",)]
    assert induced.lemmas["paper.n"].weights.shape == (9, 1)
    assert len(induce([Instance("1", "bank", "", "bank", "")]).key()) == 1


def test_a_corpus_and_a_sample_stand_in_for_the_instances(vectors, tmp_path):
    instances = list(make_instances())
    (tmp_path / "corpus.txt").write_text("\n".join(each.text for each in instances))
    induced = induce(instances[:2], vectors=vectors, corpus=tmp_path / "corpus.txt")
    assert [line.labels[0] for line in induced.key()] == ["bank.n.2", "bank.n.1"]
    assert agreement(induce(instances, vectors=vectors, sample=12).lemmas["bank.n"]) == 1


def test_bad_input_is_refused_before_anything_is_written(vectors, tmp_path):
    data, key = write_csv(tmp_path / "bank.csv", make_instances()), tmp_path / "out.key"
    (glove := tmp_path / "glove.txt").write_text("river 1 0\nmoney 0 1\nbank 1 1\n")
    (unmarked := tmp_path / "unmarked.csv").write_text("lemma,text\nbank,by the river\n")
    before = data.read_bytes()
    for arguments, cause in [
        ((data, "--out", key, "--vectors", glove), "lacks skip-gram's context matrix"),
        ((unmarked, "--out", key), "line 2: the text has no target"),
        ((tmp_path, "--out", data), "also an input"),
        ((data, "--out", vectors / "vectors.npy", "--vectors", vectors), "also an input"),
        ((data, "--out", key, "--out", tmp_path), "not a plain file"),
        ((data, "--out", key, "--method", "substitutes"), "needs an encoder"),
        ((data, "--out", key, "--method", "ise"), "did you mean 'ice'"),
        ((data, "--out", key, "--vectors", glove, "--encoder", "x"), "not both"),
        ((data, "--out", key, "--set", "min_senses=9"), "min_senses is above max_senses"),
    ]:
        assert cause in refusal("wsi", "induce", *arguments)
    assert not key.exists()
    assert data.read_bytes() == before
    for way_out in (("--method", "mean"), ("--set", "semantic=false")):
        found = result("wsi", "induce", data, "--out", key, "--vectors", glove, *way_out)
        assert found["senses"] == {"bank.n": 2}


def test_substitutes_are_the_models_own_predictions(tiny_encoder):
    import torch

    tokenizer, model = encoders.load_encoder(str(tiny_encoder), "cpu", masked_lm=True)

    def logits(text, place):
        return model(**tokenizer(text, return_tensors="pt")).logits[0, place].float()

    short = Instance("1", "bank", "the river ", "bank", " is")
    long = Instance("2", "bank", "[MASK] " + "z" * 290 + " ", "bank", " " + ".," * 149)
    chosen = from_keywords(encoder=tiny_encoder, candidates=5, pattern_weight=0.25, device="cpu")
    found = substitutes.find_substitutes({"bank": [short, long]}, chosen)["bank"]
    mixed = 0.75 * logits("the river bank is", 3)
    mixed += 0.25 * logits("the river bank (or even [MASK]) is", 7)
    words = tokenizer.convert_tokens_to_ids(found.words[found.choices[0]].tolist())
    assert found.logits[0] == pytest.approx(mixed[words].numpy(), abs=0.005)
    assert found.logits[0] == pytest.approx(torch.topk(mixed, 5).values.numpy(), abs=0.005)


def test_substitutes_merge_inflections_and_leave_out_the_target():
    words = np.array(["Shores", "shore", "banks", "firm"])
    found = substitutes.Substitutes(words, np.arange(4)[None], np.log([[1.0, 2, 9, 1]]))
    instances, chosen = [next(make_instances())], from_keywords(encoder="any", temperature=1)
    shares, names = substitutes.probabilities(found, instances, chosen)
    expected = {"bank": 0, "firm": 0.25, "shore": 0.75}
    assert dict(zip(names, shares.toarray()[0], strict=True)) == pytest.approx(expected)


def test_substitutes_are_cached_and_a_damaged_cache_is_redone(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    chosen = {"encoder": tiny_encoder, "candidates": 20, "threads": 1}
    first = induce(make_instances(count=9), **chosen).key()
    (stored,) = tmp_path.rglob("*.npz")
    stored.write_bytes(stored.read_bytes()[:100])
    assert induce(make_instances(count=9), **chosen).key() == first
    monkeypatch.setattr(encoders, "load_encoder", None)
    assert induce(make_instances(count=9), **chosen).key() == first
    for change in ({"pattern": "TARGET and MASK"}, {"cache": False}):
        with pytest.raises(TypeError, match="not callable"):
            induce(make_instances(count=9), **chosen | change)


def test_substitutes_on_a_gpu_are_those_on_the_cpu(tiny_encoder):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    lemmas = {"bank.n": list(make_instances(count=4))}
    on_cpu, on_gpu = (
        substitutes.find_substitutes(
            lemmas, from_keywords(encoder=tiny_encoder, device=d, cache=False)
        )
        for d in ("cpu", "cuda")
    )
    assert on_gpu["bank.n"].logits == pytest.approx(on_cpu["bank.n"].logits, abs=0.02)


def test_the_concordance_finds_whole_words_in_their_sentences(tmp_path):
    text = "İİ lies here. She STRUCK a match! A striker waits.\n\nThey restrike. It strikes twice."
    (tmp_path / "a b.txt.gz").write_bytes(gzip.compress(text.encode()))
    found = find_occurrences(["strike.v"], tmp_path, 10)["strike.v"]
    assert [(e.id, e.left, e.target, e.right) for e in found.sample] == [
        ("a_b.txt.gz:1:19", "She ", "STRUCK", " a match!"),
        ("a_b.txt.gz:3:19", "It ", "strikes", " twice."),
    ]
    assert find_occurrences(["strike"], tmp_path, 10, language=None)["strike"].total == 0


def test_the_sample_is_even_and_does_not_depend_on_the_blocks(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("".join(f"Line {n} has a bank.\n" for n in range(1, 401)))
    whole = find_occurrences(["bank"], tmp_path, 50, None)["bank"]
    monkeypatch.setattr(documents, "BLOCK_BYTES", 1000)
    assert find_occurrences(["bank"], tmp_path, 50, None)["bank"] == whole
    lines = [int(each.id.split(":")[1]) for each in whole.sample]
    assert [each.left for each in whole.sample] == [f"Line {n} has a " for n in lines]
    assert (whole.total, len(lines)) == (400, 50)
    assert 150 < np.mean(lines) < 250


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([" bank ", " Bank.", *'\n\n ."é-#İ\x85', "x" * 700, "1. ", "so"])))
def test_every_occurrence_is_found_in_any_text(tmp_path_factory, pieces):
    (file := tmp_path_factory.getbasetemp() / "any.txt").write_text("A" + "".join(pieces))
    found = find_occurrences(["bank"], file, 1000, None)["bank"]
    expected = [piece.strip(" .") for piece in pieces if "ank" in piece]
    assert [each.target for each in found.sample] == expected
    assert len({each.id for each in found.sample}) == len(expected)


def test_a_lexicographer_gets_shares_words_examples_and_a_figure(vectors, tmp_path):
    corpus, out = tmp_path / "corpus.txt", tmp_path / "senses"
    corpus.write_text("\n\n".join(f"{e.text[:-1]} <b>\x1b[1m." for e in make_instances()))
    found = result("wsi", "senses", "bank", corpus, "--vectors", vectors, "--out", out)
    assert [each["share"] for each in found["senses"]] == pytest.approx([2 / 3, 1 / 3])
    for entry, topic in zip(found["senses"], TOPICS.values(), strict=True):
        assert set(entry["words"][:3]) <= set(topic)
        assert [example.split()[1] in topic for example in entry["examples"]] == [True] * 3
    page = (out / "report.html").read_text()
    assert "[bank]" in page
    assert "<b>" not in page
    points = pd.read_parquet(out / "tables/instances.parquet")
    places = points[["x", "y"]].to_numpy()
    assert silhouette_score(places, points.sense) > 0.5
    assert "does not occur" in refusal("wsi", "senses", "zebra", corpus)
    assert "already holds a run" in refusal("wsi", "senses", "bank", corpus, "--out", vectors)


@pytest.fixture
def semeval(tmp_path):
    """Made-up instances in the task's layout. Of the lemmas, only book.n is for tuning."""
    root, gold = tmp_path / "task", []
    (root / "contexts/xml-format").mkdir(parents=True)
    for word in LEMMAS:
        instances = list(make_instances(f"{word}.n", 15))
        gold += [KeyLine(each.lemma, each.id, each.labels) for each in instances]
        tags = (
            f'<instance id="{e.id}" lemma="{word}" partOfSpeech="n" tokenStart="{len(e.left)}" '
            f'tokenEnd="{len(e.left + word)}">{e.text}</instance>'
            for e in instances
        )
        (root / f"contexts/xml-format/{word}.n.xml").write_text("".join(tags))
    write_key(root / "keys/gold/all.key", gold)
    with tarfile.open(tmp_path / "task.tar.gz", "w:gz") as archive:
        archive.add(root, "task")
    return tmp_path / "task.tar.gz"


def test_the_task_is_read_as_it_is_distributed(semeval, vectors, tmp_path):
    (tmp_path / "task/contexts/again.xml").symlink_to("xml-format/bank.n.xml")
    key = induce(tmp_path / "task", vectors=vectors).key()
    assert len(key) == 45
    assert induce(semeval, vectors=vectors).key() == key
    semeval.rename(tmp_path / "semeval2013.tar.gz")
    assert induce(tmp_path, vectors=vectors).key() == key


def test_the_reproduction_reports_untuned_lemmas_beside_one_cluster(semeval, vectors, tmp_path):
    command = "reproduce", "wsi", "--quick", "--data", semeval, "--out", tmp_path / "study"
    rows = {row["system"]: row for row in result(*command, "--vectors", vectors)["results"]}
    assert (rows["ICE"]["single_harmonic_mean"], rows["ICE"]["lemmas"]) == (pytest.approx(100), 2)
    assert rows["mean, tuned"]["single_harmonic_mean"] < 50
    assert rows["one cluster"]["fnmi"] == 0
    tests = pd.read_parquet(tmp_path / "study/tables/paired-tests.parquet")
    assert (tests.against[1], tests.wins[1], tests.p[1]) == ("mean, tuned", 2, 0.5)
    assert "was made with another" in refusal(*command)
    assert "expected SemEval-2013" in refusal("reproduce", "wsi", "--data", vectors)


def test_a_sweep_sees_only_the_tuning_lemmas(semeval, vectors, tiny_encoder, tmp_path):
    from emcomm.tasks.task import Share
    from emcomm.tasks.wsi.sweep import WsiTask

    options = "--set", f"vectors={vectors}", "--seeds", 1, "--trials", 2, "--workers", 0
    found = result("sweep", "wsi", "--data", semeval, "--out", tmp_path / "sweep", *options)
    assert found["trials"] == 2
    assert from_keywords(found["best_config"]).window == found["best"]["window"]

    chosen = {"encoder": str(tiny_encoder), "candidates": 20, "threads": 1}
    inputs = (task := WsiTask({"data": semeval} | chosen)).read_inputs()
    assert b"bank.n" not in inputs["records"].tobytes()
    ((_, metrics),) = task.train(inputs, Share(range(1), "cpu", 1))
    data = write_csv(tmp_path / "book.csv", make_instances("book.n", 15))
    induce(data, out=tmp_path / "book.key", **chosen)
    gold = [KeyLine(e.lemma, e.id, e.labels) for e in make_instances("book.n", 15)]
    assert metrics["fbc"][0] == pytest.approx(score(gold, tmp_path / "book.key").overall.fbc)
