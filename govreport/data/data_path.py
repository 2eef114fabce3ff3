"""The path of a data file or directory, local or at an fsspec URL."""

import hashlib
import os
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self, cast

import fsspec

from govreport.errors import InputError
from govreport.redaction import redact_urls

# The hashing thread reacquires the GIL after every read, so hashlib's default of 256 KiB is slow beside busy threads.
_DIGEST_BUFFER_BYTES = 2**23


class Fingerprint(NamedTuple):
    byte_count: int | None  # None for a DataFrame
    sha256: str


@dataclass(frozen=True)
class DataPath:
    filesystem: fsspec.AbstractFileSystem
    path: str
    display_path: str  # as the caller supplied it, for messages

    @classmethod
    def from_source(cls, source: str | Path) -> Self:
        if "://" not in str(source):
            return cls(fsspec.filesystem("file"), Path(source).expanduser().resolve().as_posix(), str(source))
        try:
            filesystem, path = fsspec.url_to_fs(source)
        except (ImportError, ValueError) as error:
            raise InputError(
                str(source), "this type of URL cannot be opened", str(error), code="unsupported_url"
            ) from None
        return cls(filesystem, path, str(source))

    @property
    def name(self) -> str:
        """The base name without a URL's credentials, because outputs must contain no paths and no access tokens."""
        return PurePosixPath(redact_urls(self.display_path).replace("\\", "/")).name

    def open_binary(self) -> BufferedIOBase:
        return cast(BufferedIOBase, self.filesystem.open(self.path, "rb"))

    def read_prefix(self, byte_count: int) -> bytes:
        with self.open_binary() as file:
            return file.read(byte_count)

    def is_directory(self) -> bool:
        return bool(self.filesystem.isdir(self.path))

    def list_files(self) -> list[DataPath]:
        """Return this file, or the files under this directory. Names that start with . or _ are writers' metadata."""
        if not self.is_directory():
            return [self]
        return [
            DataPath(self.filesystem, f"{self.path.rstrip('/')}/{path}", f"{self.display_path.rstrip('/')}/{path}")
            for path in sorted(map(self.to_relative_path, self.filesystem.find(self.path)))
            if not any(component.startswith((".", "_")) for component in path.split("/"))
        ]

    def to_relative_path(self, descendant_path: str) -> str:
        return descendant_path.removeprefix(self.path).lstrip("/")

    def compute_fingerprint(self) -> Fingerprint:
        """Return the size and SHA-256. A directory's digest is that of its `sha256sum` listing, sorted by name."""
        if not self.is_directory():
            return Fingerprint(*self._hash_file())
        total_byte_count = 0
        listing_digest = hashlib.sha256()
        for file in self.list_files():
            byte_count, sha256 = file._hash_file()
            total_byte_count += byte_count
            listing_digest.update(f"{sha256}  {self.to_relative_path(file.path)}\n".encode())
        return Fingerprint(total_byte_count, listing_digest.hexdigest())

    def _hash_file(self) -> tuple[int, str]:
        with self.open_binary() as file:
            digest = hashlib.file_digest(file, "sha256", _bufsize=_DIGEST_BUFFER_BYTES)
            # An HTTP stream cannot seek, and `file_digest` does not advance an in-memory file.
            byte_count = file.tell() or file.seek(0, os.SEEK_END)
        return byte_count, digest.hexdigest()
