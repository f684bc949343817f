"""S3's XML."""

from collections.abc import Iterable
from html import escape
from xml.etree import ElementTree


def parse_xml(body: bytes) -> ElementTree.Element:
    root = ElementTree.fromstring(body)
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]  # some replies have S3's namespace and some do not
    return root


def bucket_configuration(region: str) -> str:
    """The body that creates a bucket there. S3 wants none for its default region."""
    place = f"<LocationConstraint>{region}</LocationConstraint>"
    return "" if region == "us-east-1" else f"<CreateBucketConfiguration>{place}</CreateBucketConfiguration>"


def tagging(pairs: Iterable[tuple[str, str]]) -> str:
    tags = "".join(f"<Tag><Key>{escape(k)}</Key><Value>{escape(v)}</Value></Tag>" for k, v in pairs)
    return f"<Tagging><TagSet>{tags}</TagSet></Tagging>"
