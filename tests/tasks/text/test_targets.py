"""Which word a sentence points at, and which lemma that is."""

import pytest

from emcomm.experiment.errors import EmcommError
from emcomm.tasks import wsd
from emcomm.tasks.text.targets import split_at_target


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("The water sprang [sic] from the rock.", "spring"),
        ("The water sprnag [sic] from the rock.", "spring"),
        ("The water sprang [sic] from the rock.", ""),
        ("She sat [sic] down.", "sit"),
        ("They ran [Reuters] the story.", "run"),
        ("He held *his* ground.", "hold"),
        ("They lead [laughter].", "lead"),
    ],
)
def test_an_aside_is_never_the_target(text, word):
    with pytest.raises(ValueError, match=r"could be|no target"):
        split_at_target(text, word)


@pytest.mark.parametrize(
    ("text", "word", "target"),
    [
        ("The water [sprang] [sic] from a spring.", "spring", "sprang"),
        ("She [went] where others go.", "go", "went"),
        ("Die [Bänke] neben der Bank.", "Bank", "Bänke"),
        ("Er [ging] heim.", "gehen", "ging"),
        ("Loud [laughter] followed.", "laughter", "laughter"),
    ],
)
def test_a_marked_form_is_the_target(text, word, target):
    assert split_at_target(text, word)[1] == target


def test_a_sentence_s_target_is_lemmatised(tmp_path):
    forms = {"Basses": "bass.n", "geese": "goose.n", "took off": "take_off.v", "florps": "florp"}
    lemmas = [*forms.values(), "Haus"]
    instances = [wsd.Instance(name, name, "a ", "x", "", ("only",)) for name in lemmas]
    model = wsd.train(instances, tmp_path)
    for form, lemma in forms.items():
        assert model.predict_sentence(f"Two [{form}] here.").instance.lemma == lemma
    assert model.predict_sentence("Zwei [Häuser].", language="de").instance.lemma == "Haus"
    with pytest.raises(EmcommError, match="has not seen 'basin'"):
        model.predict_sentence("A [basin].")
