-- Invalidates one id; see `invalidate` in prelude.lua. Returns 1 if the id is hot, or 0.
return invalidate(lock, plain, hot)
