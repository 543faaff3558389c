"""Where a run is kept: a folder on a disk, or a prefix in an object store."""

from w2v_jax import destinations
from w2v_jax.stores.base import Store
from w2v_jax.stores.disk import Disk


def at(name: destinations.Name) -> Store:
    path = destinations.strip_local_protocol(name)
    if not destinations.URL.match(path):
        return Disk(path)
    from w2v_jax.stores.bucket import Bucket  # fsspec takes a while to import

    return Bucket(path)
