-- Revokes one id. Returns 1 if it is hot.
return invalidate(lock, plain, hot, ARGV[2])
