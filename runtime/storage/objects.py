"""What storage hands back: a versioned object, or an error that names its cause."""

from dataclasses import dataclass

from newsprism.models.errors import NewsprismError, UsageError


@dataclass(frozen=True, order=True, slots=True)
class StoredObject:
    """One version of a file or S3 object. `version` is its ETag, or its size and time."""

    url: str
    size: int
    version: str


class StorageError(NewsprismError):
    """Storage failed, after any retries that could have helped."""


class AccessError(StorageError, UsageError):
    """Credentials, permissions, the bucket or the URL must change first."""


class Forbidden(AccessError):
    """This one file may not be used. The credentials work, and may open others."""


class NotFound(StorageError):
    """Nothing is stored at this URL."""


class AlreadyExists(StorageError):
    """Another writer created this URL first."""


class ObjectChanged(StorageError):
    """The object was replaced or deleted after it was listed."""

    @classmethod
    def of(cls, obj: StoredObject) -> "ObjectChanged":
        return cls(f"{obj.url} was changed or deleted after it was listed. Run the command again.")
