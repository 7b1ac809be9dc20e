preset: no_cache
