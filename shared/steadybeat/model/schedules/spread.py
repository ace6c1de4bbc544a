"""A stable delay per job, so that jobs sharing a schedule do not all start at once."""

from hashlib import blake2b

from steadybeat.model.instants import micros


def spread_offset(job_name: str, spread_seconds: float) -> int:
    """Microseconds in [0, spread). The same in every process, unlike `hash`."""
    digest = blake2b(job_name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) * micros(spread_seconds) >> 64
