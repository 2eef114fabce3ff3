"""Images and notes files for the tests of chapters."""

import io

from PIL import Image

from govreport.storage.notes_template import dump_yaml


def make_image(image_format="PNG", size=(40, 20), colour="red", **options):
    stream = io.BytesIO()
    Image.new("RGB", size, colour).save(stream, image_format, **options)
    return stream.getvalue()


def write_chapter_notes(directory, text, **notes):
    """Write `text` to soundness.md, an image to flow.png and notes that list the chapter. Return the notes' path."""
    directory.mkdir(exist_ok=True)
    (directory / "soundness.md").write_text(text)
    (directory / "flow.png").write_bytes(make_image())
    path = directory / "notes.yaml"
    path.write_text(dump_yaml({"chapters": [{"title": "Soundness", "file": "soundness.md"}], **notes}))
    return path
