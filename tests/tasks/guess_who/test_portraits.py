"""Users' images and attribute tables."""

import numpy as np
import pytest
from PIL import Image

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.guess_who.portraits import read_portraits

PICTURE = np.full((64, 64, 3), 255, np.uint8)
PICTURE[:32, :32] = 100  # a grey top left corner


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b", "c"):
        Image.fromarray(PICTURE).save(tmp_path / f"{name}.png")
    return tmp_path


def test_the_built_in_portraits_differ_and_are_labelled():
    for name, count in {"board": 24, "pool": 402}.items():
        portraits = read_portraits(name, None)
        assert len(np.unique(portraits["images"], axis=0)) == count
        assert portraits["attributes"].shape == (count, 14)
        assert portraits["attributes"].sum(0).min() >= 4


def test_the_built_in_portraits_are_what_their_code_draws():
    from emcomm.tasks.guess_who.cartoons import Face

    face, pool = (
        Face("red", "long", "dark", "beard", glasses=True, smiling=False),
        read_portraits("pool", None),
    )
    (image,) = pool["images"][(pool["attributes"] == list(face.attributes.values())).all(1)]
    assert np.abs(image.astype(int) - face.draw()).mean() < 1


def test_every_kind_of_image_gives_the_same_portrait(folder):
    image, exif = Image.fromarray(PICTURE), Image.Exif()
    exif[0x0112] = 6
    image.rotate(90).save(folder / "rotated.JPG", exif=exif, quality=95)
    image.convert("L").save(folder / "grey.png")
    image.convert("CMYK").save(folder / "print.tif")
    image.quantize(2).save(folder / "palette.gif")
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(folder / "deep.png")
    hidden = np.dstack([np.where(PICTURE == 255, 0, PICTURE), (PICTURE[..., 0] < 255) * 255])
    Image.fromarray(hidden.astype(np.uint8)).save(folder / "transparent.png")
    (folder / "more").mkdir()
    Image.fromarray(np.pad(PICTURE, [(0, 0), (20, 20), (0, 0)])).resize((520, 320), 0).save(
        folder / "more/wide.bmp"
    )
    (folder / "notes.txt").write_text("not an image")
    (folder / "._a.png").write_text("nor this")
    images = read_portraits(str(folder), None)["images"].astype(int)
    assert len(images) == 10
    assert np.abs(images - images[0]).mean((1, 2, 3)).max() < 4


@pytest.mark.parametrize(
    "images",
    [PICTURE[None], PICTURE[None] / 255, PICTURE[None, ..., 0], PICTURE.transpose(2, 0, 1)[None]],
)
def test_arrays_in_any_usual_layout(folder, images):
    np.savez(folder / "faces.npz", images)
    expected = read_portraits(str(folder), None)["images"][:1]
    np.testing.assert_array_equal(
        read_portraits(str(folder / "faces.npz"), None)["images"], expected
    )


def test_bad_images_are_named(folder):
    (folder / "b.png").write_bytes((folder / "a.png").read_bytes()[:60])
    with pytest.raises(EmcommError, match=r"b\.png: .*truncated"):
        read_portraits(str(folder), None)
    Image.new("1", (9000, 9000)).save(folder / "b.png")
    with pytest.raises(EmcommError, match=r"b\.png: larger than the limit"):
        read_portraits(str(folder), None)
    np.savez(folder / "pickled.npz", images=np.array([None]))
    with pytest.raises(EmcommError, match=r"pickled\.npz: not a folder or a readable"):
        read_portraits(str(folder / "pickled.npz"), None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("attributes.csv", "image,Hat,Young\nc.png,0,1\na.png,1,0\n"),
        (
            "Attributes.CSV",
            "Our labels\r\n\r\nFile;Hat;Young\r\nA;yes;No\r\nb;;\r\nC.PNG;FALSE;TRUE\r\n",
        ),
        ("list_attr_celeba.txt", "2\r\nHat Young \r\na.png  1 -1\r\nc.png -1  1\r\n"),
        ("list_attr_celeba.csv", "image_id,Hat,Young\na.png,1,-1\nc.png,-1,1\n"),
    ],
)
def test_attribute_tables(folder, name, text):
    (folder / name).write_bytes(text.encode())
    portraits = read_portraits(str(folder), None)
    assert portraits["attribute_names"].tolist() == ["Hat", "Young"]
    np.testing.assert_array_equal(portraits["attributes"], [[1, 0], [np.nan, np.nan], [0, 1]])


def test_categories_become_columns(folder):
    (folder / "attributes.csv").write_text("image,hair\na,Red\nb,black\nc,red\n")
    portraits = read_portraits(str(folder), None)
    assert portraits["attribute_names"].tolist() == ["hair=black", "hair=red"]
    assert portraits["attributes"].tolist() == [[0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("row", "cause"), [("d.png,1", "'d.png' matches no image"), ("a,0", "'a' is listed twice")]
)
def test_bad_attribute_rows_are_named(folder, row, cause):
    (folder / "attributes.csv").write_text(f"image,hat\na.png,1\n{row}\n")
    with pytest.raises(EmcommError, match=f"attributes.csv, line 3: {cause}"):
        read_portraits(str(folder), None)
