"""Makes a real MinIO exit as it does when `pool.bin` loses a race at a start."""

from uuid import UUID

POOL_LIST = ".minio.sys/pool.bin"
LAST_WORDS = "pool.bin has incomplete body"
NOWHERE = "/absent/file"


def backup_of(xl_meta):
    """Where the next write keeps this metadata. To MinIO, a dead link there is a file that vanished."""
    folder = xl_meta.partition(b"DDir\xc4\x10")[2][:16]
    return f"{UUID(bytes=folder)}/xl.meta.bkp"
