"""The offline page on which a person labels moments of a recording."""

from mpdf_ros.teaching.page.assembly import write_page

__all__ = ["write_page"]
