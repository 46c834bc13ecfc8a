"""From files on disk or S3 to articles and rejects. It needs neither Ray nor torch.

In one process:

    for item in read_inputs(["news/", "-"], Fields(keep=("publisher",))):
        ...  # a Record, a Reject, or an Unread for a whole object

Over workers:

    for obj in find_objects(["s3://news/2026"]).objects:
        for item in read(obj, fields, skip=already_done):
            ...  # a Record or a Reject; may raise NotUnderstood or DamagedObject

Every row gives exactly one item. Blank lines and a table's title and header rows are not rows.
"""

from newsprism.runtime.readers.discovery import Found, find_objects
from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.inputs import read_inputs
from newsprism.runtime.readers.reader import read, read_fields
from newsprism.runtime.readers.records import DamagedObject, NotUnderstood, Record, Reject, Unread
from newsprism.runtime.readers.tables import read_table, to_articles

__all__ = [
    "DamagedObject",
    "Fields",
    "Found",
    "NotUnderstood",
    "Record",
    "Reject",
    "Unread",
    "find_objects",
    "read",
    "read_fields",
    "read_inputs",
    "read_table",
    "to_articles",
]
