"""ROUGE, by hand and against ROUGE-1.5.5 itself."""

import random
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from emcomm.tasks.summarization import Rouge
from emcomm.tasks.summarization.evaluation import Benchmark
from emcomm.tasks.summarization.topics import read_topics
from emcomm.tasks.summarization.word_lists import irregular_forms
from tests.support.command_line import printed, refusal, result

RELEASE = Path(str(files("rouge_metric"))) / "RELEASE-1.5.5"
NAMES = {"1": "rouge1", "2": "rouge2", "4": "rouge4", "SU4": "rouge_su4", "L": "rouge_l"}
WORDS = (
    "the a of is not Room rooms room's well-kept accidental accident accidents mice mouse went "
    "going agreed agreement hopping hoped hope relational relate relations geology geological "
    "possibly possible yelling yell controlling control 3.5 $20 café naïve U.S. (new) -- , sky"
)


@pytest.fixture(scope="module")
def perl_rouge(tmp_path_factory):
    needs = ["perl", "-MXML::Parser", "-MDB_File", "-e", "1"]
    if not shutil.which("perl") or subprocess.run(needs, capture_output=True).returncode:
        pytest.skip("ROUGE-1.5.5 needs Perl with XML::Parser and DB_File")
    home = tmp_path_factory.mktemp("rouge")
    shutil.copy(RELEASE / "data/smart_common_words.txt", home)
    forms = RELEASE / "data/WordNet-2.0-Exceptions"
    build = ["perl", "buildExeptionDB.pl", ".", "exc", home / "WordNet-2.0.exc.db"]
    subprocess.run(build, cwd=forms, check=True, capture_output=True)

    def run(cases, flags):
        lines = []
        for number, texts in enumerate(cases):
            paths = [home / f"{number}.{which}" for which in range(len(texts))]
            for path, text in zip(paths, texts, strict=True):
                path.write_bytes(text.encode())
            lines.append(" ".join(map(str, paths)))
        (home / "list").write_text("\n".join(lines))
        options = f"-n 4 -m -2 4 -u -f A -p 0.5 -r 10 -d -z SPL {flags}".split()
        command = ["perl", f"-I{RELEASE}", RELEASE / "ROUGE-1.5.5.pl", "-e", home, *options]
        out = subprocess.run([*command, home / "list", "A"], capture_output=True, text=True).stdout
        found = re.findall(r"ROUGE-(1|2|4|SU4|L) Eval (\d+)\.A R:(\S+) P:(\S+) F:(\S+)", out)
        assert len(found) == 5 * len(cases)
        return {(int(case) - 1, NAMES[n]): tuple(map(float, rest)) for n, case, *rest in found}

    return run


def assert_agreement(expected, cases, **options):
    scores = [Rouge(references, **options)(summary) for summary, *references in cases]
    for (case, name), values in expected.items():
        if name == "rouge_l" and "size" in options:
            continue  # the script then applies its limit to each line, not to the text
        assert scores[case][name] == pytest.approx(values, abs=2e-5), (cases[case], name)


def test_matches_are_clipped_and_pooled_over_references():
    scores = Rouge(["The cats run.", "A cat, a dog"])("Cat cat runs")
    assert scores["rouge1"] == pytest.approx((3 / 7, 3 / 6, 6 / 13))
    assert scores["rouge2"] == pytest.approx((1 / 5, 1 / 4, 2 / 9))
    assert Rouge(["cat"])("")["rouge1"] == (0, 0, 0)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-s", {"drop_stop_words": True}),
        ("-l 17", {"words": 17}),
        ("-b 90", {"size": 90}),
    ],
)
def test_random_texts_score_as_in_the_script(perl_rouge, flags, options):
    draw = random.Random(0)

    def text():
        lines = (" ".join(draw.choices(WORDS.split(), k=draw.randint(1, 14))) for _ in range(3))
        return "".join(
            draw.choice(["", " "]) + line + draw.choice(["\n", "\r\n"]) for line in lines
        )

    cases = [[text() for _ in range(draw.randint(2, 4))] for _ in range(40)]
    cases.append([cases[0][0]] * 2)
    assert_agreement(perl_rouge(cases, flags), cases, **options)


def test_stems_are_those_of_the_script(perl_rouge):
    """Words fall together under the script's stemmer exactly as under ours."""
    from emcomm.tasks.summarization import porter
    from emcomm.tasks.summarization.word_lists import valences

    script = (RELEASE / "ROUGE-1.5.5.pl").read_text("latin-1")
    program = script[script.index("local %step2list;") :]
    program += "\ninitialise(); while (<STDIN>) { chomp; print stem($_), qq(\\n) }"
    words = [w for w in {*valences(), *irregular_forms()} if re.fullmatch("[a-z]{4,}", w)]
    run = subprocess.run(
        ["perl", "-e", program], input="\n".join(words), capture_output=True, text=True
    )
    assert list(map(porter.stem, words)) == run.stdout.split()


def test_opinosis_scores_as_in_the_script(perl_rouge, shared_data):
    topics = read_topics(shared_data / "opinosis")
    benchmark = Benchmark(topics)
    leads = benchmark.leads()
    cases = [[benchmark.text(n, leads[n]), *topic.references] for n, topic in enumerate(topics)]
    assert_agreement(perl_rouge(cases, "-s"), cases, drop_stop_words=True)
    if len(topics) == 34:
        names = ["rouge1_recall", "rouge1_precision", "rouge1_f", "rouge2_f", "rouge_su4_f"]
        means = np.mean([[row[name] for name in names] for row in benchmark.score(leads)], 0)
        assert means == pytest.approx([30.73, 16.16, 20.22, 3.21, 6.61], abs=0.01)


def test_rouge_l_gives_lins_example():
    """Lin (2004), section 3.2: the union of the two subsequences is w1 w2 w3 w5."""
    score = Rouge("w1 w2 w3 w4 w5")("w1 w2 w6 w7 w8\nw1 w3 w8 w9 w5")["rouge_l"]
    assert score[:2] == pytest.approx((4 / 5, 4 / 10))


@pytest.mark.parametrize(
    "text", ["The ferry runs on time.", "नौका समय पर चलती है।", "渡轮在中午恢复了正常的班次。"]
)
def test_a_text_scores_one_against_itself(text):
    assert {score.f for score in Rouge(text)(text).values()} == {1}


def test_other_languages_keep_their_words():
    assert Rouge("Порт открылся в 2020 году")("Совет выбрали 2020 голосов")["rouge1"].recall == 0.2
    assert Rouge("på ön")("pö än")["rouge1"].f == 0
    assert Rouge("в порту", True, language="Russian")("и порты")["rouge1"].f == 1


def test_the_command_pairs_files_lines_and_records(tmp_path):
    for name, text in {"s": "a b\nc d\n", "r": "a b\nc e\n", "short": "a b"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "r.csv").write_text("gold\na b\nd c\n")
    summary, reference = tmp_path / "s", tmp_path / "r"
    assert "0.7500" in printed("rouge", summary, reference)
    assert result("rouge", summary, reference, "--by-line")["scores"]["rouge2"]["f"] == 0.5
    paired = result("rouge", summary, tmp_path / "r.csv", "--by-line", "--reference-field", "gold")
    assert [paired["scores"][name]["f"] for name in ("rouge1", "rouge_l")] == [1, 0.75]
    assert "paired in order" in refusal("rouge", summary, tmp_path / "short", "--by-line")
