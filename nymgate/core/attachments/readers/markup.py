"""Reads Office's XML without regard to namespaces, which differ between its versions."""

from xml.etree.ElementTree import Element


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """One that has a namespace."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def value_at(element: Element, path: str) -> str:
    """Word keeps a setting in the `val` of an element. `path` has slashes between the names that lead to it."""
    found = element.find("{*}" + path.replace("/", "/{*}"))
    return "" if found is None else attribute(found, "val")
