"""A run's chapters as entries of its notes file, and the image files that those entries refer to."""

from govreport.config.chapter import Chapter
from govreport.config.chapter_images import build_image_file_name, decode_data_uri
from govreport.results.run import Run


def build_chapter_entry(chapter: Chapter) -> dict[str, object]:
    """Return the notes entry of `chapter`. It has the text inline, so it depends on no Markdown file."""
    entry: dict[str, object] = {"title": chapter.title, "text": chapter.text}
    if images := _decode_images(chapter):
        entry["images"] = {path: build_image_file_name(content) for path, content in images.items()}
    return entry


def build_image_files(run: Run) -> dict[str, bytes]:
    """Return the content of each image of the run's chapters, by file name."""
    contents = (content for chapter in run.notes.chapters for content in _decode_images(chapter).values())
    return {build_image_file_name(content): content for content in contents}


def _decode_images(chapter: Chapter) -> dict[str, bytes]:
    return {path: decode_data_uri(uri, f"the chapter {chapter.title!r}") for path, uri in chapter.images.items()}
