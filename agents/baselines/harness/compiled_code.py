"""Keeping what JAX compiles, so that a method's next run starts sooner."""

import contextlib

from p13agents.support.cache import cache_path


def keep_compiled_code() -> None:
    """Turn on JAX's persistent cache for this process, in `p13env/jax` of the user's cache folder.

    A later run of the same code and settings then loads its programs instead of compiling them. A
    cache that the user has set up, as with `JAX_COMPILATION_CACHE_DIR`, is left as it is. If the
    folder cannot be made, nothing is kept.
    """
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    with contextlib.suppress(OSError, RuntimeError):  # the latter if the user has no home folder
        folder = cache_path("jax")
        folder.mkdir(parents=True, exist_ok=True)
        compilation_cache.set_cache_dir(str(folder))
        compilation_cache.reset_cache()  # JAX looks for a cache only once, and may have done so
        # By default JAX keeps only slow programs, but a run has many quick ones too.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
