"""Schema of a chapter that the validator writes."""

from pydantic import Field

from govreport.config.field_types import ConfigModel, Name


class Chapter(ConfigModel):
    """In a run, `file` is None, `text` holds the Markdown, and each value of `images` is a data URI."""

    title: Name
    file: str | None = Field(None, description="A Markdown file in the directory of the notes.")
    text: str | None = Field(None, description="Markdown, in place of `file`.")
    images: dict[str, str] = Field({}, description="The file to read for an image's path in the Markdown.")
