"""The editor's desk: a page on loopback for judging the drafts in an output folder."""
