from tests.scoring.conftest import local, site

__all__ = ["local", "site"]
