"""The browser that tests drive."""

import shutil

from support.waiting import missing


def need_chromium():
    """The path of Chromium. Without it the test skips, or fails in CI."""
    return shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
